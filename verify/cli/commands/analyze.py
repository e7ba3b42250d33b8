"""Tell what stochastic gradient descent will do on your table: stable steps, noise, and how long it takes."""

import argparse
from pathlib import Path
from typing import Any

from . import options

_OUT = Path("out", "analysis")
_SCHEMES = (
    "batch:32 (the default), replace:32, shuffle:32, minibatch:0.5, dropout:0.8, simplified-dropout:0.8, "
    "dropout-minibatch:0.8,0.5, descent, row, importance, kaczmarz, column or coordinate. "
    "A probability is that of keeping"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="a CSV, TSV, space-separated, xlsx, npy or npz file")
    model = parser.add_argument_group("the model")
    model.add_argument("--target", required=True, metavar="NAME", help="the column to predict, or its number from 1")
    model.add_argument("--features", nargs="+", action="extend", metavar="NAME", help="default: all other numbers")
    model.add_argument("--no-intercept", dest="intercept", action="store_false", help="add no column of ones")
    model.add_argument(
        "--standardize", "--standardise", action="store_true", help="scale features to mean 0, variance 1"
    )
    model.add_argument("--degree", type=options.count, default=1, metavar="N", help="add powers of the one feature")
    training = parser.add_argument_group("the training")
    training.add_argument("--scheme", help=_SCHEMES)
    training.add_argument("--alpha", metavar="A", help="your step size (default: the recommended one)")
    training.add_argument(
        "--convention",
        choices=("sum", "mean", "torch"),
        default="sum",
        help="of --alpha and --weight-decay: summed loss (the default), mean gradient, or torch.optim.SGD with MSELoss",
    )
    training.add_argument("--momentum", metavar="M", help="as in torch.optim.SGD")
    training.add_argument("--nesterov", action="store_true", help="Nesterov's momentum in place of the heavy ball")
    training.add_argument("--weight-decay", metavar="W", help="as in torch.optim.SGD")
    training.add_argument("--average", action="store_true", help="also tell what averaging the iterates gains")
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

    def chosen(*names: str) -> dict[str, Any]:
        return {name: getattr(arguments, name) for name in names}

    out = arguments.out or _OUT
    reports.check_writable(out)
    wanted = [arguments.target, *(arguments.features or ())]
    table = analysis.read_table(arguments.table, wanted=wanted, **chosen("sep", "decimal", "header", "sheet"))
    model = chosen("features", "intercept", "standardize", "degree")
    training = chosen("scheme", "alpha", "convention", "momentum", "nesterov", "weight_decay", "average", "seed")
    result = analysis.analyze(table, arguments.target, **model, **training)
    result.write(out)
    if arguments.json:
        print(reports.to_json(stamped(result.as_dict(), arguments.seed)))
    else:
        print(f"{result}\nReport with plots: {out / 'report.pdf'}")
    return int(result.disagrees)
