# One image for the operator and the servers. It has no shell.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# Selecting the whole workspace gives dependencies the features with which they are tested.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --profile shipped --workspace --bin grampus \
    && cargo build --locked --release --workspace --bin grampus-operator \
    && install -D --target-directory=/programs target/shipped/grampus target/release/grampus-operator

# glibc, libgcc and CA certificates.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /programs/ /usr/local/bin/
COPY LICENSE /usr/share/doc/grampus/
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["grampus"]
CMD ["--help"]
