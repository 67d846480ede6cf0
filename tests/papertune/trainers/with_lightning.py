"""Lightning at its default output. Arguments: the rate, and a file for its own history."""

import json
import sys
from pathlib import Path

import lightning
import torch
from torch.utils.data import DataLoader, TensorDataset

rate, history_file = float(sys.argv[1]), Path(sys.argv[2])
torch.manual_seed(0)
inputs = torch.randn(64, 4)
batches = DataLoader(TensorDataset(inputs, inputs.sum(1, keepdim=True)), batch_size=16)
history = []


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def loss(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

    def training_step(self, batch):
        self.log("train_loss", loss := self.loss(batch), prog_bar=True)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", self.loss(batch))

    def test_step(self, batch):
        self.log("test_loss", self.loss(batch) + 1)

    def on_train_epoch_end(self):
        history.append(self.trainer.callback_metrics["val_loss"].item())
        history_file.write_text(json.dumps(history))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), rate)


trainer, model = lightning.Trainer(max_epochs=4), Model()
trainer.fit(model, batches, batches)
trainer.test(model, batches)
