"""Real trainers at their default output, swept unedited. Their data is generated."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from papertune import InputError
from tests.papertune.test_sweep import in_own_folder, sweep  # noqa: F401

TRAINERS = Path(__file__).with_name("trainers")
WHOLE_EPOCHS = [1, 2, 3, 4]
BY_STEPS = [0.6667, 1.333, 2, 2.667, 3.333, 4]


@pytest.mark.parametrize(
    ("program", "metric", "test_metric", "epochs"),
    [
        ("with_lightning.py {rate} {out}/history", "val_loss", "test_loss", WHOLE_EPOCHS),
        ("with_transformers.py {rate} {out}/history epoch", "eval_loss", "test_loss", WHOLE_EPOCHS),
        ("with_transformers.py {rate} {out}/history steps", "eval_loss", "test_loss", BY_STEPS),
        ("with_keras.py {rate} {out}/history", "val_loss", "test loss", WHOLE_EPOCHS),
        ("with_xgboost.py {rate} {out}/history", "valid-rmse", None, WHOLE_EPOCHS),
        ("with_lightgbm.py {rate} {out}/history", "valid_1's l2", None, WHOLE_EPOCHS),
        ("with_hydra.py rate={rate} history={out}/history", "val loss", None, WHOLE_EPOCHS),
    ],
    ids=[
        "lightning",
        "transformers by epoch",
        "transformers by steps",
        "keras",
        "xgboost",
        "lightgbm",
        "hydra",
    ],
)
@pytest.mark.slow
def test_the_curve_is_the_trainers_history_and_a_poor_trial_is_stopped(
    program, metric, test_metric, epochs
):
    shutil.copytree(TRAINERS, ".", dirs_exist_ok=True)
    command = [sys.executable, *program.split()]
    flags = {"metric": [f"{metric}:min", *([f"{test_metric}:min"] if test_metric else [])]}
    [good] = sweep(command, set=["rate=0.1"], epochs=4, scheduler="asha", **flags)
    history = json.loads(Path("run/best/all/history").read_text())
    assert [point["epoch"] for point in good.curve] == epochs
    assert [point[metric] for point in good.curve] == pytest.approx(history, rel=1e-3, abs=1e-4)
    assert good.remarks == []
    [poor] = sweep(command, set=["rate=0.1,0.0001"], epochs=4, **flags)
    assert (poor.status, poor.curve[-1]["epoch"]) == (
        "stopped_early",
        min(e for e in epochs if e >= 1),
    )


def test_hydra_is_told_how_to_take_a_parameter():
    shutil.copytree(TRAINERS, ".", dirs_exist_ok=True)
    [record] = sweep([sys.executable, "with_hydra.py"], set=["rate=0.1"])
    assert "add rate={rate} to the command" in record.cause


WITH_TENSORBOARD = """
import sys
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary import Writer
from tensorboard.summary.writer.event_file_writer import EventFileWriter

offset = float(sys.argv[1])
plain, parts = EventFileWriter("runs/now"), [Writer("logs/train"), Writer("logs/validation")]
for epoch, loss in enumerate([0.5, 0.25, 0.375]):
    value = Summary.Value(tag="Loss/val", simple_value=loss + offset)
    plain.add_event(Event(step=epoch, summary=Summary(value=[value])))
    for writer, score in zip(parts, (0.125, loss)):
        writer.add_scalar("epoch_loss", score + offset, epoch)
for writer in (plain, *parts):
    writer.close()
"""


def test_tensorboards_scalars_are_metrics_by_tag():
    Path("train.py").write_text(WITH_TENSORBOARD)
    command, flags = [sys.executable, "train.py", "{x}"], {"set": ["x=0"], "epochs": 3}
    with pytest.raises(InputError, match='"validation epoch_loss:min"'):
        sweep(command, metric=["epoch_loss:min"], **flags)
    [record] = sweep(command, metric=["validation epoch_loss:min", "Loss/val:min"], **flags)
    for name in ("validation epoch_loss", "Loss/val"):
        assert [(p["epoch"], p[name]) for p in record.curve] == [(1, 0.5), (2, 0.25), (3, 0.375)]
    assert "tag Loss/val in runs/now" in record.read_from["Loss/val"]
