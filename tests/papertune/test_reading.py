"""What a program's output says, on the layouts of well-known trainers and of ordinary scripts."""

import re
import shlex

import pytest

from papertune.adapters.program.lines import LineReader
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.spec.errors import DivergedError, TrialError
from papertune.spec.metrics import Metric
from tests.papertune.logs import curve_of, read

VALUES = [0.52, 0.31, 0.44]


def each_epoch(template, first=1):
    """{v} is the validation loss, and {t} and {x} are decoys that look better."""
    return "".join(
        template.format(e=epoch, s=50 * epoch, v=value, t=f"{value / 3:.3f}", x=f"0.0{epoch + 1}")
        + "\n"
        for epoch, value in enumerate(VALUES, first)
    )


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("loss=3\nloss = 0.25.\n", "loss", 0.25),
        ("Epoch 1/2 - val_loss: 9 - loss: 1e-3 - val/loss=8 my-loss=7 loss_sum=6", "loss", 0.001),
        ('{"step": 1, "train": {"loss": 9}, "loss": -2}\r\n', "loss", -2),
        ('{"val": {"f1": 0.5}, "train": {"f1": 0.9}}', "val.f1", 0.5),
        ('{"split": "val", "f1": 0.5}\n{"split": "train", "f1": 0.9}', "val f1", 0.5),
        ("INFO {'loss': '0.5', 'epoch': 1.0}\n", "loss", 0.5),
        ("\x1b[32mloss\x1b[0m: \x1b[1m0.5\x1b[0m\n", "loss", 0.5),
        ("loss: tensor(0.5000, grad_fn=<Mean>)\n", "loss", 0.5),
        ("loss=np.float64(0.5), n=3\n", "loss", 0.5),
        ("loss: 12,345.5\n", "loss", 12345.5),
        ("loss: 0,25\n", "loss", 0.25),
        ("loss=nan\nloss=1\nloss=information\n", "loss", 1),
        ("\r 10%| loss=9\r100%| loss=2\n", "loss", 2),
        ("loss=1\n\r 10%| loss=9\r100%| loss=8\n", "loss", 1),
        ("x" * 200_000 + " loss=4\n", "loss", 4),
        ("val loss 0.25\n", "val loss", 0.25),
        ("Val Loss - 0.25\n", "val_loss", 0.25),
        ("│      test_accuracy       │      0.75       │\n", "test_accuracy", 0.75),
        ("     test_accuracy             0.75\n", "test_accuracy", 0.75),
        ("Cross Validation Accuracy = 84.07%\n", "accuracy", 84.07),
        ("Accuracy of the network on the 10000 test images: 54 %\n", "test accuracy", 54),
        ("accuracy on dev: 0.8\naccuracy on test: 0.9\n", "dev accuracy", 0.8),
        ("accuracy: 0.8 (val)\naccuracy: 0.9 (test)\n", "val accuracy", 0.8),
        ("accuracy: 0.8\ntest accuracy: 0.9\n", "accuracy", 0.8),
        ("accuracy: 0.8\nclass 0 accuracy: 0.9\nclass 1 accuracy: 0.7\n", "accuracy", 0.8),
        ("train loss 0.1 acc 0.9 | val loss 0.5 acc 0.8\n", "val acc", 0.8),
        (" * Acc@1 69.7 Acc@5 89.1\n", "Acc@1", 69.7),
        ("loss=0.5\nsaved epoch=3-loss=0.1.ckpt\nno gain in loss 3 epochs\n", "loss", 0.5),
        ("Before training: loss 2.3\nAfter training: loss 0.5\n", "loss", 0.5),
        ("loss: 2.3\nloss: 0.6\nfinal loss: 0.5\n", "loss", 0.5),
        ("Accuracy: 981/1000 (98%)\n", "accuracy", 98.1),
        ("acc: 2/3 = 0.667\n", "acc", 0.667),
        ("train/val loss: 0.2/0.5\n", "val loss", 0.5),
        ("P/R/F1: 0.2/0.5/0.3\n", "F1", 0.3),
        ("LOSS train 0.2 valid 0.5\n", "valid loss", 0.5),
        ("R² Score：−0.5\n", "R2", -0.5),
        ("           recall  f1-score\nmacro avg    0.85      0.84\n", "macro f1-score", 0.84),
        ("best val_loss: 0.2\n", "val_loss", 0.2),
        ("fold 1 f1=0.9\nfold 2 f1=0.5\nmean f1=0.7\n", "mean f1", 0.7),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_without_epochs_the_last_value_of_the_whole_name_counts(text, name, value):
    assert read(text, name).metrics == {name: value}


LAYOUTS = {
    "two losses": ("val loss", each_epoch("epoch {e} train loss: {t}\nepoch {e} val loss: {v}")),
    "best so far": ("val_loss", "best val_loss: inf\n" + each_epoch("val_loss: {v} (best val_loss: {x})")),
    "best epoch": ("val_loss", each_epoch("Epoch {e}\nval_loss {v} (best {x} at epoch 1)")),
    "new best": ("val_loss", "epoch 1 new best val_loss=0.52\nepoch 2 saved val_loss=0.31\nepoch 3 val_loss=0.44"),
    "ema": ("val_loss", each_epoch("epoch {e} ema val_loss={x}\nepoch {e} val_loss={v}")),
    "marked as best": ("val_loss", "epoch 1 val_loss=0.52\nepoch 2 [best] val_loss=0.31\nepoch 3 val_loss=0.44"),
    "epoch last": ("val_loss", each_epoch("val_loss={v}\nEpoch {e} took 3s")),
    "unplaced first": ("val_loss", "val_loss=0.01\n" + each_epoch("Epoch {e}\nval_loss={v}")),
    "under a test heading": ("Avg loss", each_epoch("Epoch {e}\nTest Error:\n Avg loss: {v}")),
    "a score over an epoch": ("val acc", each_epoch("Epoch {e}\nTraining acc over epoch: {t}\nVal acc: {v}")),
    "megatron": ("validation loss", each_epoch("validation loss at iteration {s} | lm loss value: {v} |")),
    "from zero": ("val_loss", each_epoch("Epoch {e}: val_loss={v}", first=0)),
    "before training": ("val_loss", "epoch 0 val_loss=0.01\n" + each_epoch("epoch {e} val_loss={v}")),
    "a setting": ("loss", "Namespace(epoch=3, lr=0.1)\nepoch: 3\n" + each_epoch("loss={v}")),
    "test heading": ("eval_loss", each_epoch("{{'eval_loss': {v}, 'epoch': {e}.0}}") + "*** Test ***\n{'eval_loss': 0.1, 'epoch': 3.0}"),
    "afterword": ("eval_loss", each_epoch("{{'eval_loss': {v}, 'epoch': {e}.0}}") + "{'eval_loss': 0.1, 'epoch': 3.0}"),
    "bare afterword": ("loss", each_epoch("epoch {e} loss={v}") + "loss=0.1"),
    "counted, with a test": ("loss", each_epoch("loss={v}") + "Testing...\nloss=0.1"),
    "counted, with another line": ("loss", each_epoch("loss={v}") + "Done: loss=0.1"),
    "ranks": ("loss", each_epoch("[rank 0] epoch {e} loss={v}\n[rank 1] epoch {e} loss={v}")),
    "ranks, counted": ("loss", each_epoch("[rank0]: loss={v}\n[rank1]: loss={v}")),
    "copies": ("loss", each_epoch("loss={v}\nloss={v}")),
    "headings": ("validation loss", each_epoch("Training\nloss: {t}\nValidation\nloss: {v}")),
    "batches": ("loss", each_epoch("epoch {e} batch 1 loss {t}\nepoch {e} batch 2 loss {x}\nepoch {e} loss {v}")),
    "steps, then a summary": ("loss", each_epoch("Epoch [{e}/3], Step [1/2], Loss: {t}\nEpoch [{e}/3], Step [2/2], Loss: {x}\nEpoch {e} average loss: {v}")),
    "after an index": ("validation loss", each_epoch("Validation loss after epoch {e}: {v}")),
    "counter": ("val_loss", each_epoch("[{e}/3] val_loss={v}")),
    "keras": ("val_loss", each_epoch("Epoch {e}/3\n\r1/2 ━━━ 0s - loss: {x}\b\b\r2/2 ━━━ 0s - loss: {t} - val_loss: {v}\nEpoch {e}: val_loss improved from inf to {x}")),
    "keras, evaluated": ("loss", each_epoch("Epoch {e}/3\n2/2 - 0s - 9ms/step - loss: {v}") + "1/1 - 0s - loss: 0.1"),
    "one bar": ("val_loss", each_epoch("\rEpoch {e}:  50%|# | 1/2 [00:01<00:01, 2it/s, val_loss={x}]\rEpoch {e}: 100%|##| 2/2 [00:01<00:00, 2it/s, val_loss={v}]").replace("\n", "")),
    "behind a bar": ("loss", each_epoch("\r100%|##| 2/2 [00:01<00:00, 2it/s, loss={x}]loss={v}")),
    "lightgbm": ("valid_1's l2", each_epoch("[{e}]\ttraining's l2: {t}\tvalid_1's l2: {v}") + "Early stopping, best iteration is:\n[2]\ttraining's l2: 0.103\tvalid_1's l2: 0.31"),
    "xgboost": ("validation_1-rmse", each_epoch("[{e}]\tvalidation_0-rmse:{t}\tvalidation_1-rmse:{v}", first=0)),
    "catboost": ("test", each_epoch("{e}:\tlearn: {t}\ttest: {v}\tbest: {x} (0)\ttotal: 50ms", first=0)),
    "fairseq": ("valid loss", each_epoch("2024-01-02 10:00:01 | INFO | train_inner | epoch 00{e}:  10 / 20 loss={x}, num_updates={s}\n2024-01-02 10:00:02 | INFO | valid | epoch 00{e} | valid on 'valid' subset | loss {v} | ppl 5.1 | num_updates {s} | best_loss {x}\n2024-01-02 10:00:03 | INFO | train | epoch 00{e} | loss {t} | num_updates {s}")),
    "timm": ("test loss", each_epoch("Train: {e} [  0/2 (  0%)]  Loss: {t} ({t})\nTest: [   0/1]  Time: 0.1 (0.1)  Loss:  {x} ({x})\nTest: [   1/1]  Time: 0.1 (0.1)  Loss:  {t} ({v})", first=0)),
    "scikit-learn": ("validation score", each_epoch("Iteration {e}, loss = {t}\nValidation score: {v}")),
    "mmengine": ("val loss", each_epoch("01/02 10:00:01 - mmengine - INFO - Epoch(train) [{e}][10/20]  lr: 1e-01  loss: {t}\n01/02 10:00:02 - mmengine - INFO - Epoch(val) [{e}][5/5]    loss: {v}")),
    "fastai": ("valid_loss", "epoch     train_loss  valid_loss  time\n" + each_epoch("{e}         {t}    {v}    00:01", first=0)),
    "csv": ("val_loss", "epoch,loss,val_loss\n" + each_epoch("{e},{t},{v}")),
    "nanogpt": ("val loss", "step 0: train loss 4.1, val loss 0.01\n" + each_epoch("iter {s}: loss {x}, time 9ms\nstep {s}: train loss {t}, val loss {v}")),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_curve_is_the_programs_own_and_arrives_as_it_happens(layout):
    name, text = LAYOUTS[layout]
    reading = read(text, name, epochs=3)
    assert [(point["epoch"], point[name]) for point in reading.curve] == list(enumerate(VALUES, 1))
    assert (reading.metrics[name], reading.best_epoch) == (0.31, 2)
    assert "0.31" in reading.read_from[name]
    live = []
    read(text, name, epochs=3, example=reading.counting, live=live)
    assert [(point["epoch"], point[name]) for point in live][:2] == [(1, 0.52), (2, 0.31)]


@pytest.mark.parametrize(
    ("text", "epochs", "curve"),
    [
        (each_epoch("step {s} loss={v}"), 150, [(50, 0.52), (100, 0.31), (150, 0.44)]),
        ("".join(f"step {n}0 loss={n}\n" for n in (1, 2, 3, 4)), 2, [(0.5, 1), (1, 2), (1.5, 3), (2, 4)]),
        ("".join(f"epoch {(n + 1) // 2} step {n}0 loss={n}\n" for n in (1, 2, 3, 4)), 2, [(0.5, 1), (1, 2), (1.5, 3), (2, 4)]),
        ("".join(f"step {n}0 lr=1\nloss={n}\n" for n in (1, 2, 3, 4)), 2, [(0.5, 1), (1, 2), (1.5, 3), (2, 4)]),
        ("".join(f"{{'loss': '{n}', 'epoch': '{n / 2:g}'}}\n" for n in range(4)), 2, [(0.5, 1), (1, 2), (1.5, 3)]),
        ("epoch 5 loss=1\nepoch 10 loss=2\n", 10, [(5, 1), (10, 2)]),
    ],
)  # fmt: skip
def test_evaluations_stand_at_the_epoch_or_step_that_the_program_gives(text, epochs, curve):
    assert curve_of(text, "loss", epochs) == curve


TWO_READINGS = {
    "validation and test": ("accuracy", None, "validation accuracy: 0.52\ntest accuracy: 0.07\n"),
    "two losses": ("loss", 3, each_epoch("epoch {e} train loss: {t}\nepoch {e} val loss: {v}")),
    "on one line": ("loss", 3, each_epoch("epoch {e} loss: {t} val loss: {v}")),
    "makemore": ("loss", 3, each_epoch("step {s} | loss {x} | step time 5ms\nstep {s} train loss: {t} test loss: {v}")),
    "lightgbm": ("l2", 3, each_epoch("[{e}]\tvalid_0's l2: {t}\tvalid_1's l2: {v}")),
    "xgboost": ("rmse", 3, each_epoch("[{e}]\ttrain-rmse:{t}\tvalid-rmse:{v}")),
    "timm": ("Loss", 3, LAYOUTS["timm"][1]),
    "fairseq": ("loss", 3, LAYOUTS["fairseq"][1]),
    "headings": ("loss", 3, LAYOUTS["headings"][1]),
    "two models": ("loss", 3, each_epoch("epoch {e} generator loss {t} discriminator loss {v}")),
    "two data sets": ("loss", None, "cifar: loss 0.07\nsvhn: loss 0.52\n"),
    "under two headings": ("acc", None, "On the validation set\nacc: 0.52\nOn the test set\nacc: 0.07\n"),
    "a pair": ("loss", None, "loss: 0.07 (train) 0.52 (val)"),
    "a list": ("f1", None, "f1: [0.07, 0.52]"),
    "two bars": ("Acc", 3, each_epoch("Epoch: {e}\n [======>]  Step: 30ms | Acc: {v}% 9/9\n [======>]  Step: 9ms | Acc: {t}% 2/2")),
    "ranks": ("loss", 3, each_epoch("[rank 0] epoch {e} loss={t}\n[rank 1] epoch {e} loss={v}")),
    "alike": ("loss", 3, each_epoch("epoch {e} loss={t}\nepoch {e} loss={v}")),
    "a second curve": ("loss", 3, each_epoch("epoch {e} loss={t}\n  loss: {v}")),
    "a result": ("loss", None, each_epoch("epoch {e} loss={t}") + "loss: 0.52"),
}  # fmt: skip


@pytest.mark.parametrize("layout", TWO_READINGS)
def test_two_readings_are_refused_and_each_flag_chooses_its_own(layout):
    name, epochs, text = TWO_READINGS[layout]
    with pytest.raises(TrialError, match="read again, not trained again") as refusal:
        read(text, name, epochs=epochs)
    results = []
    for flag, value in map(shlex.split, re.findall(r"^ +(--metric.*)", str(refusal.value), re.M)):
        chosen = name if flag == "--metric-pattern" else value.removesuffix(":min")
        patterns = {name: value.partition("=")[2]} if flag == "--metric-pattern" else {}
        results.append(read(text, chosen, epochs=epochs, patterns=patterns).metrics[chosen])
    assert len(set(results)) == len(results) >= 2
    assert (0.31 if epochs else 0.52) in results


@pytest.mark.parametrize("epochs", [None, 3])
@pytest.mark.parametrize(
    "text",
    [
        each_epoch("fold 1 epoch {e} loss={v}") + each_epoch("fold 2 epoch {e} loss={t}"),
        "[CV 1/2] END loss=0.5\n[CV 2/2] END loss=0.1\n",
        "Fold 1/2\nloss=0.5\nFold 2/2\nloss=0.1\n",
        each_epoch("epoch {e} loss={v}") + each_epoch("epoch {e} loss={t}"),
    ],
)
def test_no_fold_can_win(text, epochs):
    with pytest.raises(TrialError, match=r"(?s)several folds.*their mean"):
        read(text, "loss", epochs=epochs)


def test_more_lines_than_epochs_are_refused_where_nothing_explains_them():
    with pytest.raises(TrialError, match=r"(?s)comes 4 times.*--epochs 4"):
        read(each_epoch("loss={v}") + "loss=0.1\n", "loss", epochs=3)


def test_ranks_that_differ_only_in_the_last_epoch_are_refused():
    with pytest.raises(TrialError, match="two values"):
        read(
            "".join(f"epoch {e} loss={v}\n" for e, v in zip("112233", "112234", strict=True)),
            "loss",
            epochs=3,
        )


def test_a_pattern_that_matches_validation_and_test_is_refused_too():
    with pytest.raises(TrialError, match="more than one reading"):
        read("val acc is 8\ntest acc is 9\n", "a", patterns={"a": r"acc is (\S+)"})


@pytest.mark.parametrize(
    "template",
    ["loss={v} acc={e}", "acc={e}\nloss={v}", "loss={v}\nacc={e}", "epoch {e} loss={v}\nacc={e}"],
)
def test_other_metrics_are_those_of_the_best_epoch(template):
    reading = read(each_epoch(template) + "test_f1=7", "loss", "acc", tests=["test_f1"], epochs=3)
    assert reading.metrics == {"loss": 0.31, "acc": 2, "test_f1": 7}
    assert reading.other_epochs == {"test_f1": 3}


def test_a_test_metric_takes_its_lines_from_the_selecting_one():
    reading = read("val accuracy: 8\ntest accuracy: 9\n", "accuracy", tests=["test accuracy"])
    assert reading.metrics == {"accuracy": 8, "test accuracy": 9}


def test_a_missing_test_metric_is_said_with_the_lines_that_come_near():
    [remark] = read("loss=1\nTest acc: 0.9\n", "loss", tests=["test_accuracy"]).remarks
    assert "never printed test_accuracy" in remark
    assert remark.endswith("\n  Test acc: 0.9")


def test_selecting_on_the_only_score_says_so_if_that_is_a_test_score():
    assert "calls a test score" in read("Test set: accuracy 0.9\n", "accuracy").remarks[0]


def test_of_a_flood_the_scores_and_the_latest_epoch_and_step_are_kept():
    wanted = Wanted(metrics=[Metric("loss", "min")])
    sieve = Scoring(wanted, may_test=False).observer.sieve
    flood = b"Epoch 1\nEpoch 2\nstep 1\nstep 2\nother\nloss=1\nother\nlast\nunfinished"
    kept = [line.text for line in LineReader().feed(flood, sieve)]
    assert kept == ["Epoch 2", "step 2", "loss=1", "last"]


def test_an_epoch_that_is_not_finite_diverges():
    with pytest.raises(DivergedError):
        read("epoch 1 loss=1\nepoch 2 loss=nan\n", "loss", epochs=2)
