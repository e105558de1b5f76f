"""The SHAP study: which statistics inform which parameters."""
