from .catalogue import EXPERIMENTS as EXPERIMENTS
from .catalogue import Experiment as Experiment
from .notes.descent.chapter import descent as descent
from .notes.double_descent.chapter import double_descent as double_descent
from .notes.implicit_regularisation.chapter import implicit_regularisation as implicit_regularisation
from .thesis.drop_rate.chapter import drop_rate as drop_rate
from .thesis.mnist.chapter import mnist as mnist
from .thesis.step_size_bound.chapter import step_size_bound as step_size_bound
