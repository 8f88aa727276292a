//! Signed-in browsers. Only a digest of each one's secret is stored.

use super::{Store, Stored, now};
use crate::secret;

impl Store {
    pub const SESSION_SECONDS: i64 = 30 * 24 * 60 * 60;

    /// Returns the secret for the cookie.
    pub async fn start_session(&self) -> Stored<String> {
        sqlx::query("DELETE FROM sessions WHERE expires < $1").bind(now()).execute(&self.database).await?;
        let secret = secret::random::<32>();
        let insert = sqlx::query("INSERT INTO sessions (secret_hash, expires) VALUES ($1, $2)");
        insert
            .bind(secret::digest(&secret).to_string())
            .bind(now() + Self::SESSION_SECONDS)
            .execute(&self.database)
            .await?;
        Ok(secret)
    }

    pub async fn has_session(&self, secret: &str) -> Stored<bool> {
        let query = sqlx::query("SELECT 1 FROM sessions WHERE secret_hash = $1 AND expires >= $2");
        Ok(query.bind(secret::digest(secret).to_string()).bind(now()).fetch_optional(&self.database).await?.is_some())
    }

    pub async fn end_session(&self, secret: &str) -> Stored<()> {
        sqlx::query("DELETE FROM sessions WHERE secret_hash = $1")
            .bind(secret::digest(secret).to_string())
            .execute(&self.database)
            .await?;
        Ok(())
    }
}
