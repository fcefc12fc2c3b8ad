"""How stable is a selector on the breast cancer data, and how hard is the diabetes data?"""

from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.feature_selection import SelectFromModel
from sklearn.tree import DecisionTreeClassifier

import measurand as ms

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
selector = SelectFromModel(DecisionTreeClassifier(), max_features=4, threshold=0)
similarity = ms.Similarity.from_data(X, threshold=0.9)
selections = ms.resample(selector, X, y, n_resamples=30, similarity=similarity)
print(ms.profile(selections, ms.measures(adjusted=True)), end="\n\n")

data = ms.RegressionData(*load_diabetes(return_X_y=True))
print(ms.profile(data, ["c1", "c2", "c3", "c4"]))
