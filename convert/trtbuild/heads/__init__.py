"""What a model's outputs mean, one file a family. `recipe.heads.FAMILIES` names them.

A family's file has:

- `fit(raw)`: what the manifest says of the head, or None if the outputs are not the family's
- `resembles(raw)`: whether `init` may guess the family, from names and shapes alone
- `pictures(head)`: the family's settings of `image`
- `decode(ops, tensors, head)`: its outputs as `Proposals`, if it finds boxes
"""
