//! Access without an account: tokens that upload to one project, and links that show one run.

use super::{ProjectName, Store, Stored, hashed, new_id, new_secret, now, plain_text};

#[derive(Debug, sqlx::FromRow)]
pub struct UploadToken {
    pub id: String,
    pub project: String,
    pub name: String,
    pub created: i64,
}

#[derive(Debug, sqlx::FromRow)]
pub struct Share {
    pub id: String,
    pub run: String,
    pub name: String,
    pub expires: i64,
}

impl Store {
    /// Makes the project too, if need be. Returns the secret.
    pub async fn create_token(&self, project: &ProjectName, name: &str) -> Stored<String> {
        let (mut connection, (secret, hash)) = (self.database.acquire().await?, new_secret());
        super::runs::ensure_project(&mut connection, project).await?;
        let insert = sqlx::query(
            "INSERT INTO upload_tokens (id, secret_hash, project, name, created) VALUES ($1, $2, $3, $4, $5)",
        );
        insert
            .bind(new_id())
            .bind(hash)
            .bind(project.as_str())
            .bind(plain_text(name))
            .bind(now())
            .execute(&mut *connection)
            .await?;
        Ok(secret)
    }

    pub async fn tokens(&self) -> Stored<Vec<UploadToken>> {
        Ok(sqlx::query_as("SELECT * FROM upload_tokens ORDER BY project, created")
            .fetch_all(&self.database)
            .await?)
    }

    pub async fn find_token(&self, secret: &str) -> Stored<Option<UploadToken>> {
        let query = sqlx::query_as("SELECT * FROM upload_tokens WHERE secret_hash = $1");
        Ok(query.bind(hashed(secret)).fetch_optional(&self.database).await?)
    }

    pub async fn revoke_token(&self, id: &str) -> Stored<()> {
        sqlx::query("DELETE FROM upload_tokens WHERE id = $1")
            .bind(id)
            .execute(&self.database)
            .await?;
        Ok(())
    }

    /// Returns the secret.
    pub async fn create_share(&self, run: &str, name: &str, expires: i64) -> Stored<String> {
        let (secret, hash) = new_secret();
        let insert =
            sqlx::query("INSERT INTO shares (id, secret_hash, run, name, expires) VALUES ($1, $2, $3, $4, $5)");
        insert
            .bind(new_id())
            .bind(hash)
            .bind(run)
            .bind(plain_text(name))
            .bind(expires)
            .execute(&self.database)
            .await?;
        Ok(secret)
    }

    /// Those that still work.
    pub async fn shares(&self, run: &str) -> Stored<Vec<Share>> {
        let query = sqlx::query_as("SELECT * FROM shares WHERE run = $1 AND expires > $2 ORDER BY expires");
        Ok(query.bind(run).bind(now()).fetch_all(&self.database).await?)
    }

    pub async fn find_share(&self, secret: &str) -> Stored<Option<Share>> {
        let query = sqlx::query_as("SELECT * FROM shares WHERE secret_hash = $1 AND expires > $2");
        Ok(query
            .bind(hashed(secret))
            .bind(now())
            .fetch_optional(&self.database)
            .await?)
    }

    pub async fn revoke_share(&self, run: &str, id: &str) -> Stored<()> {
        sqlx::query("DELETE FROM shares WHERE run = $1 AND id = $2")
            .bind(run)
            .bind(id)
            .execute(&self.database)
            .await?;
        Ok(())
    }
}
