"""An ordinary PyTorch script, which knows nothing of papertune. See docs/sweep.md."""

import argparse
from pathlib import Path

import torch
from sklearn.datasets import load_digits

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--layers", type=int, default=1)
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--save", type=Path)
args = parser.parse_args()

images, digits = load_digits(return_X_y=True)
x, y = torch.tensor(images / 16, dtype=torch.float32), torch.tensor(digits)
order = torch.randperm(len(y), generator=torch.Generator().manual_seed(0))
train, validation, test = order.split([1097, 350, 350])

torch.manual_seed(args.seed)
hidden = [part for _ in range(args.layers) for part in (torch.nn.Linear(64, 64), torch.nn.ReLU())]
model = torch.nn.Sequential(*hidden, torch.nn.Linear(64, 10))
optimizer = torch.optim.Adam(model.parameters(), args.lr)

for epoch in range(1, args.epochs + 1):
    for batch in train[torch.randperm(len(train))].split(64):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
        optimizer.step()
    with torch.no_grad():
        loss = torch.nn.functional.cross_entropy(model(x[validation]), y[validation])
    print(f"epoch {epoch}: val_loss={loss:.4f}")

print(f"test_accuracy: {(model(x[test]).argmax(1) == y[test]).float().mean():.4f}")
if args.save:
    torch.save(model.state_dict(), args.save / "model.pt")
