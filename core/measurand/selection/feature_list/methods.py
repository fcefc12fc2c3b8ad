"""The methods paragraph of a feature list, with the references that it cites."""

from collections.abc import Iterator, Mapping
from typing import Any

from measurand.selection.calibration import FALSE_FEATURE_DEFINITION, ErrorTarget

#: Each reference, by its citation in the text.
_REFERENCES = {
    "Belloni, Chernozhukov and Wang 2011": "Belloni A, Chernozhukov V, Wang L (2011). Square-root "
    "lasso: pivotal recovery of sparse signals via conic programming. Biometrika 98(4), 791-806. "
    "doi:10.1093/biomet/asr043",
    "Efron et al. 2004": "Efron B, Hastie T, Johnstone I, Tibshirani R (2004). Least angle "
    "regression. The Annals of Statistics 32(2), 407-499. doi:10.1214/009053604000000067",
    "Freedman and Lane 1983": "Freedman D, Lane D (1983). A nonstochastic interpretation of "
    "reported significance levels. Journal of Business & Economic Statistics 1(4), 292-298. "
    "doi:10.1080/07350015.1983.10509354",
    "Meinshausen and Bühlmann 2010": "Meinshausen N, Bühlmann P (2010). Stability selection. "
    "Journal of the Royal Statistical Society, Series B 72(4), 417-473. "
    "doi:10.1111/j.1467-9868.2010.00740.x",
    "Shah and Samworth 2013": "Shah RD, Samworth RJ (2013). Variable selection with error control: "
    "another look at stability selection. Journal of the Royal Statistical Society, Series B "
    "75(1), 55-80. doi:10.1111/j.1467-9868.2011.01034.x",
    "Storey and Tibshirani 2003": "Storey JD, Tibshirani R (2003). Statistical significance for "
    "genomewide studies. Proceedings of the National Academy of Sciences 100(16), 9440-9445. "
    "doi:10.1073/pnas.1530509100",
    "Tibshirani 1996": "Tibshirani R (1996). Regression shrinkage and selection via the lasso. "
    "Journal of the Royal Statistical Society, Series B 58(1), 267-288. "
    "doi:10.1111/j.2517-6161.1996.tb02080.x",
    "Tusher, Tibshirani and Chu 2001": "Tusher VG, Tibshirani R, Chu G (2001). Significance "
    "analysis of microarrays applied to the ionizing radiation response. Proceedings of the "
    "National Academy of Sciences 98(9), 5116-5121. doi:10.1073/pnas.091062498",
    "Wu 1986": "Wu CFJ (1986). Jackknife, bootstrap and other resampling methods in regression "
    "analysis. The Annals of Statistics 14(4), 1261-1295. doi:10.1214/aos/1176350142",
}
_BUILT_IN_SELECTORS = {
    "univariate": "a univariate filter",
    "lasso": "the lasso (Tibshirani 1996) with a penalty proportional to the residual norm "
    "(Belloni, Chernozhukov and Wang 2011), computed by least-angle regression (Efron et al. 2004)",
}
_TARGET_DESCRIPTIONS = {"classification": "categorical", "regression": "numeric"}
_MISSING_VALUE_METHODS = {
    "drop": "Any incomplete sample had been excluded.",
    "impute": "Any missing value of a feature had been replaced by the median of that feature.",
}


def describe_methods(
    settings: Mapping[str, Any],
    error_target: ErrorTarget,
    source: Mapping[str, Any],
    versions: Mapping[str, str],
) -> tuple[str, list[str]]:
    """Return the paragraph and its references."""
    software = ", ".join(map(" ".join, versions.items()))
    seed = "no recorded seed" if settings["seed"] is None else f"the seed {settings['seed']}"
    sentences = [
        *_describe_scores(settings, source),
        *_describe_design(settings),
        *_describe_error_control(settings, error_target),
        f"The analysis used {software}, with {seed}.",
    ]
    text = " ".join(sentences)
    return text, [entry for citation, entry in _REFERENCES.items() if f"({citation})" in text]


def _is_built_in(settings: Mapping[str, Any]) -> bool:
    """A caller's function may have the name of a built-in selector, but has no task."""
    return "task" in settings


def _describe_scores(settings: Mapping[str, Any], source: Mapping[str, Any]) -> Iterator[str]:
    selector, target = settings["selector"], "the target"
    if _is_built_in(settings):
        selector = _BUILT_IN_SELECTORS[selector]
        target = f"a {_TARGET_DESCRIPTIONS[settings['task']]} target"
    yield (
        f"We screened {settings['n_features']:,} features for association with {target} in "
        f"{settings['n_rows']:,} samples."
    )
    if sentence := _MISSING_VALUE_METHODS.get(source.get("missing", "")):
        yield sentence
    yield (
        "As in stability selection (Meinshausen and Bühlmann 2010), the selector was applied to "
        f"subsamples: {settings['n_resamples']:,} random halves of the samples, drawn as "
        f"complementary pairs (Shah and Samworth 2013). The selector was {selector}. The score of "
        f"a feature was {settings['score']}."
    )


def _describe_design(settings: Mapping[str, Any]) -> Iterator[str]:
    if sizes := settings.get("class_sizes"):
        yield f"The classes were {', '.join(f'{k} (n = {n:,})' for k, n in sizes.items())}."
    if settings.get("paired"):
        yield f"The design was paired, with each of {settings['n_groups']:,} subjects as a batch."
    elif group_count := settings.get("n_groups"):
        yield (
            f"The samples formed {group_count:,} groups, which were kept whole in the halves and "
            "exchanged their targets as blocks in the permutations."
        )
    if batch_count := settings.get("n_batches"):
        adjustment = ", whose means were removed in each half" if _is_built_in(settings) else ""
        yield f"Permutations were restricted to within {batch_count:,} batches{adjustment}."
    if covariates := ", ".join(settings.get("covariates", ())):
        yield f"In each half, the linear effect of the covariates ({covariates}) was removed " + (
            "from the features and the target, and it was the residuals of the target that were "
            "permuted (Freedman and Lane 1983)."
            if _is_built_in(settings)
            else "from the features. The covariates were permuted together with the target."
        )


def _describe_error_control(settings: Mapping[str, Any], target: ErrorTarget) -> Iterator[str]:
    yield (
        f"The scores were computed again for {settings['n_permutations']:,} permutations of the "
        "target, from which the expected number of false features above each threshold, and thus "
        "the false discovery rate, was estimated (Tusher, Tibshirani and Chu 2001), with an upward "
        "correction for the finite number of permutations. The q-value of a feature is the lowest "
        "estimated rate of a list that contains it (Storey and Tibshirani 2003)."
    )
    if "n_null_models" in settings:
        yield (
            "To allow for unequal variances, the estimate was repeated with a wild bootstrap with "
            "random signs (Wu 1986), and the larger one was used."
            if _is_built_in(settings)
            else "As the selector kept fewer features on permuted targets, the estimate was "
            "repeated with only the leading features left unpermuted, and the larger one was used."
        )
    yield (
        f"We selected the features with a q-value of at most {target.level:g}."
        if target.name == "fdr"
        else "We selected the longest list whose expected number of false features (the per-family "
        f"error rate) was at most {target.level:g}."
    )
    yield FALSE_FEATURE_DEFINITION
