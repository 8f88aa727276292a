FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home thunkscope \
 && install -d -o thunkscope -m 700 /data
COPY --from=build /src/target/release/thunkscope /usr/local/bin/
USER 10001
ENV THUNKSCOPE_LISTEN=0.0.0.0:7878 THUNKSCOPE_DATA=/data
VOLUME /data
EXPOSE 7878
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
  CMD curl -fsS --noproxy '*' "http://127.0.0.1:${THUNKSCOPE_LISTEN##*:}/readyz"
ENTRYPOINT ["thunkscope"]
CMD ["serve"]
