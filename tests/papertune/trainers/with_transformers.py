"""Transformers' Trainer at its default output. Arguments: the rate, a file, epoch or steps."""

import json
import sys
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments

rate, history_file, strategy = float(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
torch.manual_seed(0)
examples = [{"inputs": row, "labels": row.sum()} for row in torch.randn(48, 4)]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, inputs, labels):
        guesses = self.layer(inputs)[:, 0]
        return {"loss": torch.nn.functional.mse_loss(guesses, labels), "logits": guesses}


arguments = TrainingArguments(
    learning_rate=rate, num_train_epochs=4, eval_strategy=strategy, eval_steps=4, logging_steps=5
)
trainer = Trainer(Model(), arguments, train_dataset=examples, eval_dataset=examples[:24])
trainer.train()
history = [e["eval_loss"] for e in trainer.state.log_history if "eval_loss" in e]
history_file.write_text(json.dumps(history))
print(trainer.evaluate(examples[:1]))
trainer.log_metrics("test", trainer.predict(examples[24:]).metrics)
