//! A host with a feed only, which prints every execution and cancel reject: `follow CONFIG.json`.

use ackline::{Options, Update};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ackline::Result<()> {
    let path = std::env::args_os().nth(1).expect("usage: follow CONFIG.json");
    let (runtime, mut updates) = Options::from_file(path)?.batches().start().await?;
    runtime.ready().await?;
    println!("following");
    while let Some(update) = updates.next().await? {
        match update {
            Update::Batch(batch) => {
                batch.executions.iter().for_each(|execution| println!("{execution:?}"));
                batch.cancel_rejects.iter().for_each(|reject| println!("{reject:?}"));
            }
            Update::Gap(cause) => println!("gap: {cause}"),
            // A store would commit at each checkpoint, and start from its cursor the next time.
            _ => {}
        }
    }
    Ok(())
}
