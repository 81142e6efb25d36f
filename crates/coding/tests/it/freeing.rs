//! Deleting and pruning free what no session needs, and nothing else.

use crate::guards::story;
use crate::{Desk, write_file};

/// A session that has changed a file, and so has a checkpoint.
async fn session_with_checkpoint(desk: &Desk, id: &str) {
    desk.write("project/a", "old");
    story(desk, "permissions = 'edit'", id, vec![write_file("a", "new")]).await;
}

#[tokio::test]
async fn checkpoints_go_with_the_last_copy_whichever_that_is() {
    for original_goes_first in [true, false] {
        let desk = Desk::new();
        session_with_checkpoint(&desk, "s").await;
        let id = "s".parse().unwrap();
        let backup = desk.at("backup").display().to_string();
        desk.coding("").copy_session(&id, &backup).await.unwrap();
        let mut stores = [desk.coding(""), desk.coding(&format!("store = '{backup}'"))];
        if !original_goes_first {
            stores.reverse();
        }

        for (coding, are_kept) in stores.iter().zip([true, false]) {
            coding.delete_session(&id).await.unwrap();
            assert_eq!(desk.at("home/checkpoints/s").exists(), are_kept, "{original_goes_first}");
        }
    }
}
