# One image for the API, the workers and every command.
ARG PYTHON_IMAGE=docker.io/library/python:3.13.15-slim-trixie

FROM ${PYTHON_IMAGE} AS build
# The root file system is read-only when it runs, so bytecode that is not compiled here is compiled at every start.
ENV UV_PROJECT_ENVIRONMENT=/opt/attestary UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
RUN pip install --no-cache-dir --only-binary :all: uv==0.13.15
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project --no-build
COPY README.md ./
COPY alembic alembic
COPY examples examples
COPY app app
RUN uv sync --locked --no-dev --no-editable

FROM ${PYTHON_IMAGE}
ARG REVISION=unknown
LABEL org.opencontainers.image.title=attestary org.opencontainers.image.revision=${REVISION}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin attestary \
    && install --directory --owner 10001 --group 10001 /backups
COPY --from=build /opt/attestary /opt/attestary
ENV PATH=/opt/attestary/bin:${PATH} PYTHONUNBUFFERED=1
# A number, because Kubernetes cannot tell from a name that it is not root.
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
ENTRYPOINT ["attestary"]
CMD ["serve", "--host", "0.0.0.0"]
