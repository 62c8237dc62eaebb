# From the top of the checkout: docker build -f tools/packaging/Dockerfile -t jitprof .
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/install-deps tools/
RUN tools/install-deps
COPY . .
RUN make -j"$(nproc)" deb

FROM debian:12-slim
COPY --from=build /source/build/jitprof_*.deb /tmp/jitprof.deb
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /tmp/jitprof.deb \
    && rm -rf /tmp/jitprof.deb /var/lib/apt/lists/*
ENTRYPOINT ["jitprof"]
CMD ["agent", "-a", "--dir", "/var/lib/jitprof"]
