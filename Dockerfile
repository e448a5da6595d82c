FROM python:3.11-slim-bookworm

# An index with torch's CPU build, which saves several gigabytes. The GPU worker is built without.
ARG TORCH_INDEX=
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 WORMCAST_DATA_DIR=/data

COPY constraints.txt /source/
RUN if [ -n "$TORCH_INDEX" ]; then \
      pip install --no-deps --index-url "$TORCH_INDEX" --constraint /source/constraints.txt torch; \
    fi
COPY . /source/
RUN pip install --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 wormcast \
    && install --directory --owner wormcast --group wormcast --mode 700 /data

USER wormcast
WORKDIR /home/wormcast
EXPOSE 8000
CMD ["wormcast", "serve", "--host", "0.0.0.0"]
