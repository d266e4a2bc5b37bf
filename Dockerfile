ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY .ci/constraints.txt pyproject.toml README.md LICENSE ./
COPY crds crds
COPY operator operator
# Only `hearth demo` needs rattler. Nothing imports the Kubernetes client's second, asynchronous copy.
RUN python3 -m venv /opt/hearth \
    && /opt/hearth/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/hearth/bin/pip uninstall --yes py-rattler \
    && rm -r /opt/hearth/lib/python3.*/site-packages/kubernetes/aio

FROM ${BASE}
COPY --from=build /opt/hearth /opt/hearth
ENV PATH=/opt/hearth/bin:$PATH HOME=/tmp
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["hearth"]
CMD ["run"]
