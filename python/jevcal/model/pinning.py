"""Keeps a suite's saved lines and its pinned model the same.

The gate asks the model that `jevcal.toml` names. With lines for any other, every change escalates.
"""

from dataclasses import dataclass
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.files.storage import replace_file
from jevcal.base.reasons import Reason
from jevcal.base.text_files import read_settings
from jevcal.model.model_names import VIA, is_alias


@dataclass(frozen=True, kw_only=True)
class OtherModel:
    """A calibration of the model that `answered`, in a suite whose settings ask for `pinned`.

    `was_named` is true if the user picked that model by name, and so means to switch to it.
    """

    settings: Path
    pinned: str
    requested: str | None
    answered: str
    was_named: bool

    def name_to_pin(self) -> str:
        """Gives the name under which the suite can ask this model, or refuses the switch."""
        folder = self.settings.parent
        problem = (
            f"{folder}: these grades are from {self.answered}, and jevcal.toml pins {self.pinned}, "
            "so no lines were saved."
        )
        if self.answered.partition(VIA)[2] != self.pinned.partition(VIA)[2]:
            raise InputError(f"{problem} Grade by today's route, with `jevcal run {folder}`.")
        if not self.was_named:
            raise InputError(
                f'{problem} To switch, use `jevcal calibrate {folder} --model "{self.answered}" '
                f"--write`. To stay, use `jevcal run {folder}` first."
            )
        # A server may answer under a longer name than the one that it is asked by.
        name = self.requested if self.requested and not is_alias(self.requested) else self.answered
        return name.partition(VIA)[0]

    def pin(self) -> Reason:
        """Writes the model into the suite's settings, and leaves the rest of them as they are."""
        import tomlkit

        document = tomlkit.parse(read_settings(self.settings))
        name = document["model"] = self.name_to_pin()
        replace_file(self.settings, tomlkit.dumps(document))
        return Reason.note(f"Pinned {name} in {self.settings}, in place of {self.pinned}.")
