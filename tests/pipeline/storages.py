"""A Dagster instance on each kind of storage that people run."""

import contextlib
import functools
import json

import dagster as dg
import pytest
from servers import SERVERS, database_url

KINDS = ["sqlite", *SERVERS, "dagster+"]
everywhere = pytest.mark.parametrize("project", KINDS, indirect=True)


@contextlib.contextmanager
def instance_on(kind, folder):
    overrides = {"telemetry": {"enabled": False}}
    if kind in SERVERS:
        overrides["storage"] = {kind: {f"{kind}_url": database_url(kind)}}
    with dg.instance_for_test(temp_dir=str(folder), overrides=overrides) as instance:
        if kind in SERVERS:
            instance.wipe()
        if kind == "dagster+":
            from dagster_cloud.storage.event_logs import GraphQLEventLogStorage
            from dagster_cloud.storage.runs import GraphQLRunStorage

            instance._event_storage = LikeTheCloud(instance._event_storage, GraphQLEventLogStorage)
            instance._run_storage = LikeTheCloud(instance._run_storage, GraphQLRunStorage)
        yield instance


class WouldSend(Exception):
    pass


class LikeTheCloud:
    """Each read goes through dagster-cloud's own method, up to where that would send its query.

    So a read that it does not implement raises as it does there. Local storage gives the answer.
    """

    def __init__(self, local, cloud_class):
        class Unconnected(cloud_class):
            def _execute_query(self, query, variables=None, **_):
                json.dumps(variables)
                raise WouldSend

            @property
            def _graphql_client(self):
                raise WouldSend

        self._local, self._cloud = local, Unconnected()

    def __getattr__(self, name):
        local = getattr(self._local, name)
        if not name.startswith(("get_", "fetch_", "has_")) or not callable(local):
            return local
        cloud = getattr(self._cloud, name)

        @functools.wraps(cloud)
        def read(*arguments, **options):
            with contextlib.suppress(WouldSend):
                cloud(*arguments, **options)
            return local(*arguments, **options)

        return read
