# One server on its embedded storage. `docker compose logs` shows the first sign-in link.
services:
  thunkscope:
    build: ../..
    restart: unless-stopped
    environment:
      THUNKSCOPE_PUBLIC_URL: ${THUNKSCOPE_PUBLIC_URL:-http://localhost:7878}
    ports: ["127.0.0.1:7878:7878"]
    volumes: ["data:/data"]

volumes:
  data:
