"""Patterns that raise a question about a file of runs. None of them changes a value."""

import re

from measurand.io.headers import RUN_HEADERS


def _compile_header(words: str) -> re.Pattern[str]:
    """Match a word with a qualifier, as in cv_fold or fold_id, but not a count, as in n_folds."""
    prefix = r"(?:(?!n[ _.]|num)[a-z]+[ _.-])?"
    suffix = r"(?:[ _.-]?(?:id|no|num\w*|name|i\w*x))?"
    return re.compile(f"{prefix}(?:{words})s?{suffix}", re.IGNORECASE)


RUN_HINT = _compile_header(
    "|".join([*RUN_HEADERS, "seed|trial|round|boot|bootstrap|iter|subsample|outer|inner"])
)
FEATURE_HINT = _compile_header(
    "feature|gene|var|variable|predictor|probe|protein|marker|symbol|selected"
)
METHOD_HINT = _compile_header(
    "method|model|selector|algorithm|learner|classifier|dataset|alpha|lambda"
)
SELECTOR_HINT = re.compile(
    r"lasso|ridge|e(lastic)?[ _.-]?net|glmnet|rf|random[ _.-]?forest|boruta|mrmr|relief[ _.-]?f?"
    r"|(svm[ _.-]?)?rfe|svm|xgb(oost)?|anova|chi2|limma|t[ _.-]?test",
    re.IGNORECASE,
)
_SCORE = _compile_header(
    "total|sum|mean|average|sd|count|freq|frequency|accuracy|auc|score|r?mse|mae"
)
# These match only alone, as features have names such as speed_max. MAX is a gene.
SUMMARY_HINT = re.compile(
    rf"{_SCORE.pattern}|avg|median|std|stdev|(?-i:min|max)|consensus|votes|loss|n_selected|n_iter_?"
    r"|best_\w+|p[ _.]?val(ue)?|padj|fdr|rank|r2|prediction",
    re.IGNORECASE,
)
STATISTIC_HINT = re.compile(
    r"base_?mean|(avg_)?log2?[ _.]?(fc|fold_?change|cpm)|lfcse|stat(istic)?|aveexpr|pct\.[12]"
    r"|(adj[ _.])?[pq][ _.-]?(val(ue)?|adj\w*|val_adj)|fdr|pr?\(?>.*|[tzf][ _.]value|se"
    r"|std[ _.]*(err(or)?|dev)?|estimate|coef(ficient)?|importances?([ _.](mean|std))?|gain|cover"
    r"|frequency|%?inc(mse|nodepurity)|meandecrease\w+|rank|([fz]_?)?score|weight"
    r"|(mean|median|min|max)imp|normhits"
    r"|beta|[ptz]|conf[ _.]\w+|(ci[ _.])?(lower|upper)|\w*shap(_values?)?|odds[ _.]?ratio",
    re.IGNORECASE,
)
#: Statistics that nobody ranks features by.
NO_WEIGHT_HINT = re.compile(
    r"base_?mean|aveexpr|logcpm|lfcse|se|.*std[ _.]*(err(or)?|dev)?", re.IGNORECASE
)
INTERCEPT_HINT = re.compile(
    r"\(?(intercept|const(ant)?|bias([ _.]?term)?)\)?_?|(base|expected)[ _.]?values?|baseline"
    r"|_cons|phi_?0|e\[f\(x\)\]",
    re.IGNORECASE,
)
P_VALUE_HINT = re.compile(r"(?<![a-z])([pq][ _.-]?(val|adj)|fdr|pr?\(?>)", re.IGNORECASE)
RANK_HINT = re.compile(r"((mean|avg|average|median)[ _.-]?)?rank(ing)?s?[ _.#-]*", re.IGNORECASE)
#: A header under which a small value may be best.
ASCENDING_HINT = re.compile(
    rf"{P_VALUE_HINT.pattern}|(?<![a-z])(rank|position|place|[pq](?![a-z]))", re.IGNORECASE
)
#: A header under which a negative value means a direction, and not less importance.
SIGNED_HINT = re.compile(
    r"coef|beta|weight|estimate|fc|change|stat|effect|loading|^[tzw]$", re.IGNORECASE
)
IMPORTANCE_HINT = re.compile(r"importance|perm|decrease|incmse|abs_shap", re.IGNORECASE)
REMARK_HINT = re.compile(
    r"(did |not )*converged?|ok|done|success|failed|error|warning|true|false", re.IGNORECASE
)
#: Comments, and the remains of printed lists. Names such as log(x), x[2] and 3'UTR pass.
PRINTED_TEXT_HINT = re.compile(r"""[",;~]|^['#`]|^\[[\d,]*\]$|^\['|^(array|list|c)\(""")
DECISION_HINT = re.compile(
    r"no|false|rejected|dropped|removed|excluded|(not |un)selected", re.IGNORECASE
)
#: Unlike the comma in "1,2-diol", these are rare in names.
DELIMITER_HINT = re.compile(r"[;|]|, |^\[")
