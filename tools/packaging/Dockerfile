# From the top of the checkout: docker build -f tools/packaging/Dockerfile -t jitprof .
# Add --build-context package=build to take the package that "make deb" has built there.
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/install-deps tools/
RUN tools/install-deps
COPY . .
RUN make -j"$(nproc)" deb

FROM scratch AS package
COPY --from=build /source/build/jitprof_*.deb /

FROM debian:12-slim
RUN --mount=from=package,target=/package apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libcurl4 /package/jitprof_*_"$(dpkg --print-architecture)".deb \
    && rm -rf /var/lib/apt/lists/*
ENTRYPOINT ["jitprof"]
CMD ["agent", "-a", "--dir", "/var/lib/jitprof"]
