"""The ablation study: what each part of the transformer is worth."""
