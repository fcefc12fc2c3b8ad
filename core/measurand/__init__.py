"""Measures of feature selection stability and dataset complexity, as plugins."""

from measurand import plot
from measurand.compute import settings
from measurand.engine.batch import profile_many
from measurand.engine.comparison import compare, confidence_interval
from measurand.engine.diagnosis import diagnose
from measurand.engine.evaluation import evaluate, profile
from measurand.errors import (
    FailedMeasureWarning,
    InputError,
    PluginError,
    PluginWarning,
    Undefined,
    UndefinedMeasureWarning,
    WayOut,
)
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.datasets.regression import RegressionData
from measurand.inputs.datasets.scorer import DatasetScorer
from measurand.inputs.rankings.rankings import Rankings
from measurand.inputs.runs.base import Runs
from measurand.inputs.runs.scorers import PairScorer, RunsScorer
from measurand.inputs.selections.null_models import null_model
from measurand.inputs.selections.pairwise import overlap_measure, pair_measure
from measurand.inputs.selections.selections import Selections
from measurand.inputs.selections.views import Control, Pairs, Sizes, Tally
from measurand.inputs.similarity import Similarity
from measurand.io.datasets.reading import read_dataset
from measurand.io.runs.reading import read_rankings, read_selections
from measurand.registry import Registry
from measurand.registry.hookspecs import hookimpl
from measurand.registry.shortcuts import measures, register, unregister
from measurand.reporting.report import Report
from measurand.selection import fitted_estimators as _fitted_estimators  # noqa: F401 (it registers)
from measurand.selection.consensus import Consensus, consensus
from measurand.selection.feature_list.result import FeatureList
from measurand.selection.feature_list.select import select_features
from measurand.selection.replication import replication
from measurand.selection.resampling import resample, resample_rankings
from measurand.selection.study import study
from measurand.spec.chance import Expectation
from measurand.spec.corrections import Correction
from measurand.spec.decorators import Metadata, measure
from measurand.spec.input import Input, intermediate, shared_with_draws
from measurand.spec.measure_spec import Bound, MeasureSpec
from measurand.spec.options import Range
from measurand.spec.reader import Reader
from measurand.spec.results import Comparison, Finding, Interval, Result
from measurand.spec.score import Score
from measurand.spec.scorer import Scorer
from measurand.spec.subsets import Halves, Jackknife
lazy from measurand.selection.stability_selection import StabilitySelection
lazy from measurand.version import __version__ as __version__

__all__ = [
    "Bound",
    "ClassificationData",
    "Comparison",
    "Consensus",
    "Control",
    "Correction",
    "Dataset",
    "DatasetScorer",
    "Expectation",
    "FailedMeasureWarning",
    "FeatureList",
    "Finding",
    "Halves",
    "Input",
    "InputError",
    "Interval",
    "Jackknife",
    "MeasureSpec",
    "Metadata",
    "PairScorer",
    "Pairs",
    "PluginError",
    "PluginWarning",
    "Range",
    "Rankings",
    "Reader",
    "Registry",
    "RegressionData",
    "Report",
    "Result",
    "Runs",
    "RunsScorer",
    "Score",
    "Scorer",
    "Selections",
    "Similarity",
    "Sizes",
    "StabilitySelection",
    "Tally",
    "Undefined",
    "UndefinedMeasureWarning",
    "WayOut",
    "compare",
    "confidence_interval",
    "consensus",
    "diagnose",
    "evaluate",
    "hookimpl",
    "intermediate",
    "measure",
    "measures",
    "null_model",
    "overlap_measure",
    "pair_measure",
    "plot",
    "profile",
    "profile_many",
    "read_dataset",
    "read_rankings",
    "read_selections",
    "register",
    "replication",
    "resample",
    "resample_rankings",
    "select_features",
    "settings",
    "shared_with_draws",
    "study",
    "unregister",
]
