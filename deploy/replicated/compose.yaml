# Two replicas behind a load balancer, on PostgreSQL and an S3 bucket of yours.
# The variables go in a file `.env` beside this one. AWS_ENDPOINT is for stores other than Amazon's.
x-replica: &replica
  build: ../..
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    THUNKSCOPE_PUBLIC_URL: ${THUNKSCOPE_PUBLIC_URL:-http://localhost:7878}
    THUNKSCOPE_DATABASE: postgres://thunkscope@postgres/thunkscope
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    THUNKSCOPE_FILES: ${THUNKSCOPE_FILES:?such as s3://bucket/thunkscope}
    AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
    AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}
    AWS_REGION: ${AWS_REGION:-us-east-1}
    AWS_ENDPOINT:
    AWS_ALLOW_HTTP:

services:
  first: *replica
  second: *replica

  balancer:
    image: docker.io/library/nginx:stable
    restart: unless-stopped
    depends_on: [first, second]
    ports: ["127.0.0.1:7878:80"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: thunkscope
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "thunkscope"]
      interval: 3s
    volumes: ["database:/var/lib/postgresql/data"]

volumes:
  database:
