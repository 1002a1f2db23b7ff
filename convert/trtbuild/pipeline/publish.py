"""The last stage: a target's bundle, or its kit."""

from pathlib import Path

from ..board.base.errors import Error
from ..board.formats import manifest
from ..board.job.gpu_checks import REFERENCES
from ..board.job.publish import publish
from ..board.job.record import Built, compose, require_sound
from ..store.cache import Entry
from ..store.journal import Pending
from .context import Context
from .destinations import Destination
from .dry_run import require_current
from .order import make_order
from .prepared import Prepared, known_manifest


def publish_bundle(context: Context, prepared: Prepared, destination: Destination, engine: Entry) -> Path:
    """Verifies here what was built anywhere."""
    target, key = destination.target, context.options.signing_key
    folder = context.options.out.expanduser() / context.recipe.name / target.name
    files = engine.files | ({REFERENCES: prepared.references} if prepared.references else {})

    def check(bundle: str) -> None:
        new = engine.files if engine.just_hashed else {}
        hashed = {name: file.sha256 for name, file in new.items() if file.is_copied_at(Path(bundle, name))}
        for found in require_sound(bundle, content, str(folder), hashed):
            context.journal.warn(f"{found.id}: {found.detail}; `verify` and `deploy` will not pass this bundle")

    def sign(bundle: str) -> None:
        from ..bundle import signing

        assert key
        signing.sign(Path(bundle), key)

    with context.journal.step(f"publish {target.name}") as step:
        listed = {name: {"size": file.size, "sha256": file.sha256} for name, file in files.items()}
        plan = str(engine.folder / manifest.ENGINE)
        content = compose(known_manifest(context, prepared), target, Built(*engine.result["built"]), plan, listed)
        if context.options.dry_run:
            require_current(folder, content)
            step.outcome, step.reason = "reused", "verified"
            return folder
        try:
            sources = {name: str(file.path) for name, file in files.items()}
            changed = publish(str(folder), content, sources, check, sign if key else None)
        except Error:
            for file in files.values():  # damaged in the cache with no trace in its timestamps: the next run remakes it
                if manifest.sha256_file(str(file.path)) != file.sha256:
                    file.path.unlink()
            raise
        step.outcome, step.reason = ("done" if changed else "reused"), "verified"
    return folder


def publish_kit(context: Context, prepared: Prepared, destination: Destination) -> Path:
    from ..sites.kit import write_kit

    name = destination.target.name
    folder = context.options.out.expanduser() / context.recipe.name / f"{name}-kit"
    shipment = make_order(context, prepared, destination, destination.entry.options.given)
    if context.options.signing_key:
        context.journal.warn(f"a kit is not signed; sign the bundle that it builds for {name} with `build-engine sign`")
    with context.journal.step(f"kit {name}") as step:
        if context.options.dry_run:
            raise Pending("there is no board to build on, so a kit is written, or brought up to date")
        changed = write_kit(folder, shipment.order, shipment.parcel, lambda path: context.cache.hash(path).sha256)
        step.outcome, step.reason = ("done" if changed else "reused"), "there is no board to build on"
    return folder
