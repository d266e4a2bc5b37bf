"""cinder-backup, without its search for storage adapters, which runs sudo: python -m lab_backup."""

# It chooses the concurrency library, which must happen before the rest of Cinder is imported.
from cinder.cmd import backup

if __name__ == "__main__":
    from cinder.volume import volume_utils

    volume_utils.brick_get_connector_properties = lambda *_args, **_kwargs: {}
    backup.main()
