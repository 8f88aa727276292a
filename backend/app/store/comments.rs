//! What people have said about a run.

use super::{Store, Stored, new_id, now_micros};

#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct Comment {
    pub id: String,
    /// The view that it was written on, as what follows the run's own address.
    pub address: String,
    /// That view in a few words.
    pub about: String,
    pub body: String,
    /// The account, which is empty for whoever came by the printed link.
    pub author: String,
    pub author_name: String,
    pub created_micros: i64,
}

impl Store {
    /// Oldest first.
    pub async fn comments(&self, run: &str) -> Stored<Vec<Comment>> {
        let query = sqlx::query_as("SELECT * FROM comments WHERE run = $1 ORDER BY created_micros");
        Ok(query.bind(run).fetch_all(&self.database).await?)
    }

    /// Gives the comment its id and time.
    pub async fn add_comment(&self, run: &str, comment: &Comment) -> Stored<()> {
        let insert = "INSERT INTO comments (id, run, address, about, body, author, author_name, created_micros)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let insert = sqlx::query(insert)
            .bind(new_id())
            .bind(run)
            .bind(&comment.address)
            .bind(&comment.about)
            .bind(&comment.body);
        insert
            .bind(&comment.author)
            .bind(&comment.author_name)
            .bind(now_micros())
            .execute(&self.database)
            .await?;
        Ok(())
    }

    pub async fn delete_comment(&self, id: &str) -> Stored<()> {
        sqlx::query("DELETE FROM comments WHERE id = $1")
            .bind(id)
            .execute(&self.database)
            .await?;
        Ok(())
    }
}
