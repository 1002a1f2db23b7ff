"""One file a family. Besides a `FamilyModule`'s functions, each has `decode(ops, tensors, head)`: its `Proposals`."""
