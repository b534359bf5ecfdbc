//! Runs OSO Kafka Backup's engine on one configuration file.

use kafka_backup_core::{backup::BackupEngine, config::Mode, restore::RestoreEngine, Config};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: oso-peer CONFIG.yaml")?;
    let (config, warnings) = Config::from_yaml_with_warnings(&std::fs::read_to_string(path)?)?;
    // A setting that was ignored could slow the peer down unnoticed.
    if !warnings.is_empty() {
        return Err(warnings.join("\n").into());
    }
    match config.mode {
        Mode::Backup => BackupEngine::new(config).await?.run().await?,
        Mode::Restore => drop(RestoreEngine::new(config)?.run().await?),
    }
    Ok(())
}
