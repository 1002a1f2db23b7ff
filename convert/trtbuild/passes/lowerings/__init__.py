"""Exact rewrites of single nodes, by family of operators. `passes.rewriting` applies them."""
