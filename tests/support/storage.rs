//! The storage under test: SQLite and a folder or, with `TEST_POSTGRES` and `TEST_S3` set, real
//! servers on this machine. `scripts/test-shared-storage` starts those.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};

use super::relay::Relay;
use super::{Server, files_in, thunkscope};

const BUCKET: &str = "tests";
const KEY: &str = "tests";

pub struct Storage {
    folder: tempfile::TempDir,
    /// The database's address, the S3 endpoint, and this test's own prefix.
    shared: Option<(String, String, String)>,
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(future)
}

fn execute(database: &str, statement: String) {
    use sqlx::Connection;
    sqlx::any::install_default_drivers();
    block_on(async {
        let mut connection = sqlx::AnyConnection::connect(database).await.unwrap();
        sqlx::raw_sql(sqlx::AssertSqlSafe(statement))
            .execute(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
    });
}

impl Storage {
    pub fn embedded() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            shared: None,
        }
    }

    pub fn under_test() -> Self {
        let shared = std::env::var("TEST_POSTGRES").ok().map(|server| {
            let (endpoint, name) = (
                std::env::var("TEST_S3").unwrap(),
                format!("test_{:x}", getrandom::u64().unwrap()),
            );
            assert!(endpoint.starts_with("http://127.0.0.1:"));
            execute(&format!("{server}/postgres"), format!("CREATE DATABASE {name}"));
            (format!("{server}/{name}"), endpoint, name)
        });
        Self {
            shared,
            ..Self::embedded()
        }
    }

    /// From now on, the binary reaches the database and the files through these.
    pub fn behind_relays(&mut self) -> [Arc<Relay>; 2] {
        let (database, endpoint, _) = self
            .shared
            .as_mut()
            .expect("scripts/test-shared-storage runs this test");
        [database, endpoint].map(|url| {
            let upstream = format!("127.0.0.1:{}", reqwest::Url::parse(url).unwrap().port().unwrap());
            let relay = Relay::to(&upstream);
            *url = url.replace(&upstream, &relay.address);
            relay
        })
    }

    /// Takes what the store holds for this content, and leaves `change` of it, or nothing.
    pub fn tamper(&self, content: &[u8], change: impl FnOnce(Vec<u8>) -> Option<Vec<u8>>) {
        let hash = blake3::hash(content).to_hex();
        let (objects, prefix) = self.object_store();
        let path = format!("{prefix}/{}/{hash}.zst", &hash[..2]).into();
        block_on(async {
            let stored = objects.get(&path).await.unwrap().bytes().await.unwrap();
            match change(stored.into()) {
                Some(changed) => drop(objects.put(&path, changed.into()).await.unwrap()),
                None => objects.delete(&path).await.unwrap(),
            }
        });
    }

    fn object_store(&self) -> (Box<dyn ObjectStore>, &str) {
        let Some((_, endpoint, prefix)) = &self.shared else {
            return (
                Box::new(LocalFileSystem::new_with_prefix(self.folder()).unwrap()),
                "files",
            );
        };
        let bucket = AmazonS3Builder::new()
            .with_endpoint(endpoint)
            .with_allow_http(true)
            .with_bucket_name(BUCKET);
        (
            Box::new(
                bucket
                    .with_access_key_id(KEY)
                    .with_secret_access_key(KEY)
                    .build()
                    .unwrap(),
            ),
            prefix,
        )
    }

    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn command(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = thunkscope();
        command.args(arguments).arg("--data").arg(folder);
        if let Some((database, endpoint, prefix)) = &self.shared {
            command.args(["--database", database, "--files", &format!("s3://{BUCKET}/{prefix}")]);
            command.envs([
                ("AWS_ENDPOINT", &**endpoint),
                ("AWS_ALLOW_HTTP", "true"),
                ("AWS_ACCESS_KEY_ID", KEY),
                ("AWS_SECRET_ACCESS_KEY", KEY),
            ]);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(self.folder(), arguments).output().unwrap()
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        self.serve_from(self.folder(), flags)
    }

    pub fn serve_from(&self, folder: &Path, flags: &[&str]) -> Server {
        Server::of(
            self.command(folder, &["serve", "--listen", "127.0.0.1:0", "--log", "error"])
                .args(flags),
        )
    }

    pub fn execute(&self, statement: &str) {
        let embedded = format!("sqlite:{}", self.folder().join("thunkscope.sqlite").display());
        execute(
            self.shared.as_ref().map_or(&embedded, |shared| &shared.0),
            statement.to_owned(),
        );
    }

    /// How many objects are stored, whole or not.
    pub fn objects(&self) -> usize {
        if !self.is_shared() {
            return files_in(&self.folder().join("files")).len();
        }
        let (objects, prefix) = self.object_store();
        block_on(objects.list(Some(&prefix.into())).try_collect::<Vec<_>>())
            .unwrap()
            .len()
    }

    pub fn temporary_files(&self) -> usize {
        files_in(&self.folder().join("scratch")).len()
    }
}
