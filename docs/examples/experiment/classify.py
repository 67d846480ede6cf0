"""Three classifiers for scikit-learn's small data sets. It knows nothing of papertune."""

import argparse

from sklearn import datasets, ensemble, model_selection, neighbors, preprocessing, svm

parser = argparse.ArgumentParser()
parser.add_argument("model", choices=["svm", "neighbours", "forest"])
parser.add_argument("--data", default="wine")
parser.add_argument("--scale", action="store_true")
parser.add_argument("--c", type=float, default=1)
parser.add_argument("--k", type=int, default=5)
parser.add_argument("--depth", type=int, default=8)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

# The test examples are always the same. The seed parts the rest into training and validation.
split = model_selection.train_test_split
x, y = getattr(datasets, f"load_{args.data}")(return_X_y=True)
x, x_test, y, y_test = split(x, y, test_size=0.5, stratify=y, random_state=0)
x, x_val, y, y_val = split(x, y, test_size=0.5, stratify=y, random_state=args.seed)
if args.scale:
    scaler = preprocessing.StandardScaler().fit(x)
    x, x_val, x_test = map(scaler.transform, (x, x_val, x_test))

model = {
    "svm": svm.SVC(C=args.c),
    "neighbours": neighbors.KNeighborsClassifier(args.k),
    "forest": ensemble.RandomForestClassifier(max_depth=args.depth, random_state=args.seed),
}[args.model].fit(x, y)
print(f"val_accuracy={100 * model.score(x_val, y_val):.2f}")
print(f"test_accuracy={100 * model.score(x_test, y_test):.2f}")
