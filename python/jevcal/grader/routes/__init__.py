"""The seam for routes: how a kind of server is asked, and how its replies become answers."""

from jevcal.grader.routes import systemone
from jevcal.grader.routes.route import Route

ROUTES: dict[str, Route] = {"systemone": systemone.ROUTE}
