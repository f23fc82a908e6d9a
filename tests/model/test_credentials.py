"""Credentials are masked wherever a change goes. Every one here is invented."""

import csv

import pytest

import jevcal
from jevcal.model.diffs.contents import content_doubts
from jevcal.model.diffs.credentials import mask_credentials
from journals import journal_of, keep_every_text
from support import Git, case, cli, make_suite, read_jsonl, write_jsonl

INVENTED = "invented-heron-0000"
KEY_LINE = "INVENTED" * 8
VALUE = "password or key"


def adding(path, *lines, mark="+"):
    header = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n"
    return header + "".join(f"{mark}{line}\n" for line in lines)


@pytest.mark.parametrize(
    ("path", "line", "secret", "kind"),
    [
        ("a.py", 'url = "mysql://app:@@db.example.com/x"', INVENTED, "Basic Auth Credentials"),
        ("a.py", 'use("@")', "ghp_" + "INVENTED0" * 4, "GitHub Token"),
        ("a.py", 'token = "@"', "ghp_" + "INVENTED0" * 4, "GitHub Token"),
        ("a.py", 'use("@")', "github_pat_" + "INVENTED0" * 9, "GitHub Token"),
        ("a.py", 'Client("@")', "sk-proj-" + "INVENTED0" * 6, "model provider key"),
        ("a.txt", "id @ here", "AKIA" + "INVENTED" * 2, "AWS Access Key"),
        ("a.js", "stripe('@')", "sk_live_" + "invented" * 3, "Stripe Access Key"),
        ("a.py", 'DB_PASSWORD = "@"  # for example', INVENTED, VALUE),
        ("a.py", "api_key: str = '@'", INVENTED, VALUE),
        ("a.py", 'SECRET_KEY = "@"', "an invented phrase", VALUE),
        ("a.go", 'token := "@"', INVENTED, VALUE),
        ("a.json", '{"clientSecret": "@", "b": "c"}', INVENTED, VALUE),
        ("a.yml", "  password: @ # staging", INVENTED, VALUE),
        (".env.local", "db_pass=@", INVENTED, VALUE),
        ("deploy.sh", "export API_TOKEN=@", INVENTED, VALUE),
        ("a.cs", 'Open("Server=db;Password=@;")', INVENTED, VALUE),
        ("a.py", 'URL = "redis://:@@cache.example.com/0"', INVENTED, "Basic Auth Credentials"),
        ("a.sh", "mysql --password=@ shop", INVENTED, VALUE),
        ("a.py", 'KEY = os.getenv("SECRET_KEY", "@")', INVENTED, VALUE),
        ("a.xml", "  <password>@</password>", INVENTED, VALUE),
        ("Dockerfile", "ENV DB_PASSWORD @", INVENTED, VALUE),
        ("a.py", 'get(url, {"Authorization": "Bearer @"})', INVENTED, "Authorization header"),
    ],
)
def test_a_mask_takes_the_credentials_place_and_names_its_kind(path, line, secret, kind):
    masked = mask_credentials(raw := adding(path, line.replace("@", secret, 1)))
    assert masked == adding(path, line.replace("@", f"[MASKED: literal {kind}]", 1))
    assert mask_credentials(masked) == masked
    assert all(kind in next(content_doubts(each)).message for each in (raw, masked))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", 'password = os.environ["DB_PASSWORD"]'),
        ("a.py", "connect(password=settings.password, token=read_token())"),
        ("a.py", 'token_type = "bearer"'),
        ("a.py", 'TOKEN = "access_token"'),
        ("a.py", 'url = f"mysql://app:{password}@db/x"'),
        ("a.py", 'checksum = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"'),
        ("a.py", 'if line == "-----BEGIN PRIVATE KEY-----": return parse_the_rest(lines)'),
        ("a.yml", "token: ${{ secrets.TOKEN }}"),
        ("a.sh", 'TOKEN="$GITHUB_TOKEN"'),
        ("a.lock", '"integrity": "sha512-' + "Ab1" * 29 + '=="'),
        ("a.sh", 'mysql --password="$PASSWORD" --password-file=secrets.txt'),
        ("a.py", 'KEY = os.getenv("SECRET_KEY", "")'),
        ("a.xml", "<password>${env.PASSWORD}</password>"),
        ("a.py", 'get(url, {"Authorization": f"Bearer {settings.access_token}"})'),
        ("API_TOKEN=notes.txt", "a name is no secret"),
    ],
)
def test_what_only_looks_like_a_credential_is_left_alone(path, line):
    assert mask_credentials(adding(path, line)) == adding(path, line)


def test_each_line_of_a_private_key_is_masked():
    begin, end = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
    mask = "[MASKED: literal Private Key]"
    lines = [begin, "Proc-Type: 4,ENCRYPTED", "", KEY_LINE, f"+{KEY_LINE}", "INVENTED==", end, "x"]
    masked = mask_credentials(adding("id_rsa", *lines))
    assert masked == adding("id_rsa", *lines[:3], mask, mask, mask, end, "x")
    on_one_line = f'"key": "{begin}\\n{KEY_LINE}\\nINVENTED==\\n{end}"'
    assert "INVENTED" not in mask_credentials(adding("account.json", on_one_line))


def test_every_text_of_an_object_is_masked():
    state = {"files": [adding("a.py", f'pwd = "{INVENTED}"')], "password": INVENTED, "lines": 3}
    assert INVENTED not in str(mask_credentials(state))
    assert mask_credentials(state)["lines"] == 3


def test_removing_a_credential_is_masked_and_can_be_approved():
    removal = adding("a.py", f'password = "{INVENTED}"', mark="-")
    assert (INVENTED in mask_credentials(removal), list(content_doubts(removal))) == (False, [])


def holds_secret(suite, server):
    jevcal.pack(suite, unpack=True)
    stored = [file.read_bytes() for file in suite.rglob("*") if file.is_file()]
    return any(INVENTED.encode() in each for each in (*stored, *server.bodies))


def test_a_graded_credential_is_neither_sent_nor_stored_nor_approved(certified, server):
    keep_every_text(certified)
    change = "good idea\n\n" + adding("a.py", f'password = "{INVENTED}"')
    found = jevcal.grade(certified, change, base_url=server.url)
    assert (found.verdict, found.approved) == ("pass", False)
    assert "[MASKED: literal password or key]" in journal_of(certified)[0]["state"]
    assert not holds_secret(certified, server)


def test_history_is_masked_before_it_becomes_cases(tmp_path, simulator):
    git = Git(tmp_path / "repository")
    git.commit("Start", {"a.py": "x = 1\n"})
    git.commit(f"Use DB_PASSWORD={INVENTED}", {".env": f"DB_PASSWORD={INVENTED}\n"})
    git.commit("Take it out", {".env": ""})
    options = {"from_git": "main", "repo": git.path, "questions": ["exposes_secret"]}
    jevcal.init(suite := tmp_path / "suite", pull_requests=True, **options)
    simulator.run(suite, "--repeats", 1, "--model", "simulated-1.0.0")
    assert sum(b"DB_PASSWORD=[MASKED" in body for body in simulator.bodies) == 2
    assert not holds_secret(suite, simulator)


def test_uncommitted_takes_only_tracked_and_staged_files(certified, server, tmp_path):
    git = Git(tmp_path / "repository")
    git.commit("Start", {"tracked.py": "1\n"})
    for name in ("tracked.py", "staged.py", "untracked.py"):
        (git.path / name).write_text("2\n")
    git("add", "staged.py")
    jevcal.grade(certified, repo=git.path, uncommitted=True, base_url=server.url)
    (sent,) = server.bodies
    assert [name in sent for name in (b"/tracked", b"/staged", b"untracked")] == [True, True, False]


def test_an_entry_from_elsewhere_is_masked_as_it_is_collected(approving, server, tmp_path):
    jevcal.grade(
        approving, "good one", base_url=server.url, journal=(other := tmp_path / "j.jsonl")
    )
    write_jsonl(other, [e | {"state": f'good pwd = "{INVENTED}"'} for e in read_jsonl(other)])
    assert jevcal.review(approving, journal=other, reviewer="model").added_cases == 1
    assert not holds_secret(approving, server)


def test_a_case_of_the_users_own_is_masked_in_the_report_and_the_sheet(tmp_path, server):
    missed = case(1, state=f'good pwd = "{INVENTED}"', split="tuning")
    open_case = case(3, state=f'odd pwd = "{INVENTED}"', labels={})
    suite = make_suite(tmp_path / "suite", [case(0), case(2), missed, open_case])
    server.run(suite)
    cli("calibrate", suite, "--out", tmp_path / "out", "--resamples", 20)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert ("[MASKED: literal" in page, INVENTED in page) == (True, False)
    jevcal.review(suite, export=tmp_path / "sheet.csv", unlabelled=True, reviewer="model")
    (row,) = csv.DictReader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines())
    assert row["change"] == 'odd pwd = "[MASKED: literal password or key]"'
