"""What a job does in its own process."""

from pathlib import Path

import oddsmith
from oddsmith.app.copies import Upload
from oddsmith.app.given import Given
from oddsmith.app.shelf import note_command
from oddsmith.model.predict import caveats, predict_to
from oddsmith.parallel import Progress


def fit(upload: Upload, given: Given, out: Path, command: str, progress: Progress) -> None:
    study = oddsmith.fit(upload.path, progress=progress, **given)
    # The copy will be deleted, so study.toml names the file where the command looks for it.
    _save(study.with_data_at(out.parent / upload.shown), out, command, progress)


def validate(model: Path, upload: Upload, given: Given, out: Path, command: str, progress: Progress) -> None:
    progress("Validating", 0, 0)
    _save(oddsmith.validate(model, upload.path, **given), out, command, progress)


def score(model: Path, upload: Upload, given: Given, out: Path, progress: Progress) -> dict[str, list[str]]:
    progress("Scoring", 0, 0)
    loaded = oddsmith.load_model(model)
    lines = predict_to(loaded, upload.path, out, **given).lines(loaded)
    return {"caveats": caveats(loaded), "lines": [line for line in lines if line not in caveats(loaded)]}


def _save(study: oddsmith.Study, out: Path, command: str, progress: Progress) -> None:
    progress("Writing the report", 0, 0)
    study.save(out)
    note_command(out, command)
