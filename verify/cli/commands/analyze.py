"""Tell whether a step size works on your table, and how to train a linear model on it by gradient descent."""

import argparse
from pathlib import Path

from . import options

_OUT = Path("out", "analysis")
_FILE = ("sep", "decimal", "header", "sheet")
_MODEL = ("features", "weights", "missing", "intercept", "standardize", "degree", "loss")
_TRAINING = ("like", "alpha", "scheme", "batch_size", "dropout", "convention", "optimizer")
_WRAPPERS = ("momentum", "nesterov", "weight_decay", "average")
_SCHEMES = (
    "batch:32 (the default), replace:32, shuffle:32, minibatch:0.5, input-dropout:0.8, dropout:0.8, "
    "simplified-dropout:0.8, dropout-minibatch:0.8,0.5, descent, row, importance, kaczmarz, column or coordinate. "
    "A probability is that of keeping"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV, TSV, space-separated, xlsx, npy or npz file")
    model = parser.add_argument_group("the model")
    model.add_argument("--target", required=True, metavar="NAME", help="the column to predict, or its number from 1")
    model.add_argument(
        "--features",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="default: all others but identifiers, dates and free text",
    )
    model.add_argument("--weights", "--sample-weight", metavar="NAME", help="the column of sample weights")
    model.add_argument(
        "--missing",
        nargs="+",
        action="extend",
        type=float,
        metavar="VALUE",
        help="numbers that stand for a missing value, such as -999",
    )
    model.add_argument("--no-intercept", dest="intercept", action="store_false", help="add no column of ones")
    model.add_argument(
        "--standardize", "--standardise", action="store_true", help="scale features to mean 0, variance 1"
    )
    model.add_argument("--degree", type=options.count, default=1, metavar="N", help="add powers of the one feature")
    training = parser.add_argument_group("the training")
    training.add_argument(
        "--like",
        choices=("torch", "sklearn"),
        help="train as nn.Linear does with torch.optim.SGD, MSELoss and a shuffled DataLoader, or as SGDRegressor does",
    )
    training.add_argument("--alpha", "--lr", "--eta0", metavar="A", help="your step size, to learn whether it works")
    training.add_argument("--scheme", help=_SCHEMES)
    training.add_argument("--batch-size", type=options.count, metavar="N", help="the rows of a batch (default: 32)")
    training.add_argument("--dropout", metavar="P", help="nn.Dropout(P) on the inputs: P is the chance of dropping")
    training.add_argument(
        "--convention",
        choices=("sum", "mean", "torch"),
        help="of --alpha and --weight-decay: summed loss (the default), mean gradient, or torch.optim.SGD with MSELoss",
    )
    training.add_argument("--momentum", metavar="M", help="as in torch.optim.SGD")
    training.add_argument("--nesterov", action="store_true", help="Nesterov's momentum in place of the heavy ball")
    training.add_argument("--weight-decay", metavar="W", help="as in torch.optim.SGD, or SGDRegressor's alpha")
    training.add_argument("--average", action="store_true", help="also tell what averaging the iterates gains")
    training.add_argument(
        "--optimizer", "--optimiser", default="sgd", help="only sgd: Adam and its kin have no exact answer"
    )
    training.add_argument("--loss", default="mse", help="only mse: the logistic loss has no exact answer")
    file = parser.add_argument_group("where the file is ambiguous")
    file.add_argument("--sep", metavar="CHAR", help="what separates the cells: a character, tab or space")
    file.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    file.add_argument("--header", type=options.count, metavar="LINE", help="the line of the names, or 0 for none")
    file.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    options.add_out(parser, str(_OUT))
    options.add_seed(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    import reports
    from reports.chapter import stamped
    from verify import analysis

    out, given = arguments.out or _OUT, vars(arguments)
    reports.check_writable(out)
    wanted = [arguments.target, *(arguments.features or ()), *([arguments.weights] if arguments.weights else [])]
    table = analysis.read_table(arguments.table, wanted=wanted, **{name: given[name] for name in _FILE})
    result = analysis.analyze(
        table, arguments.target, **{name: given[name] for name in (*_MODEL, *_TRAINING, *_WRAPPERS, "seed")}
    )
    result.write(out)
    if arguments.json:
        print(reports.to_json(stamped(result.as_dict(), arguments.seed)))
    else:
        print(f"{result}\n\nReport with plots: {out / 'report.pdf'}")
    return int(result.disagrees)
