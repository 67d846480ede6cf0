"""A Lightning model whose epochs reach the scheduler through a callback."""

import sys

import lightning
import torch
from sklearn.datasets import load_digits
from torch.utils.data import DataLoader, TensorDataset, random_split

from papertune import Job, Metric, Real, Trial, main


class ReportEpochs(lightning.Callback):
    """Reports what the model has logged, once an epoch and its validation have ended."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial

    def on_train_epoch_end(self, trainer: lightning.Trainer, _: lightning.LightningModule) -> None:
        self.trial.report(trainer.current_epoch + 1, trainer.callback_metrics)


class Classifier(lightning.LightningModule):
    def __init__(self, learning_rate: float) -> None:
        super().__init__()
        self.layer, self.learning_rate = torch.nn.Linear(64, 10), learning_rate

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.log("val_accuracy", (self.layer(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.learning_rate)


def objective(trial: Trial) -> None:
    images, digits = trial.data
    examples = TensorDataset(torch.tensor(images / 16, dtype=torch.float32), torch.tensor(digits))
    train, validation = random_split(examples, [0.8, 0.2], torch.Generator().manual_seed(0))
    trainer = lightning.Trainer(
        max_epochs=trial.epochs,
        accelerator=trial.device,
        callbacks=[ReportEpochs(trial)],
        logger=False,
        enable_checkpointing=False,
    )
    model = Classifier(trial.params["learning_rate"])
    trainer.fit(model, DataLoader(train, 64, shuffle=True), DataLoader(validation, 512))


job = Job(
    name="lightning",
    data=load_digits(return_X_y=True),
    objective=objective,
    space={"learning_rate": Real.between(1e-4, 1, log=True)},
    metrics=[Metric("val_accuracy", "max")],
    epochs=8,
)

if __name__ == "__main__":
    sys.exit(main(job))
