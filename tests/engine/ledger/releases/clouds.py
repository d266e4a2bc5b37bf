"""A simulated cloud as JSON, and back. It imports nothing of Hearth, so that it runs with any release."""

import copy
import dataclasses


def tables_of(world):
    return {name: each for name, each in vars(world).items() if hasattr(each, "rows") and name != "tokens"}


def dump_cloud(simulator):
    with simulator.state() as world:
        return {
            "identity": world.origins["identity"],
            "users": [dataclasses.asdict(user) for user in world.users.values()],
            "tables": {name: list(table.rows.values()) for name, table in tables_of(world).items()},
        }


def load_cloud(simulator, dumped):
    with simulator.state() as world:
        world.origins["identity"] = dumped["identity"]
        for user in dumped["users"]:
            world.users[user["name"]] = dataclasses.replace(world.users[user["name"]], **user)
        for table in tables_of(world).values():
            for row in list(table.rows.values()):
                table.remove(row)
        for name, rows in dumped["tables"].items():
            for row in copy.deepcopy(rows):
                getattr(world, name).add(row)
