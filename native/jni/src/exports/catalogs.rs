//! The native methods of `io.nearside.bridge.NativeCatalog`.

use std::sync::{Arc, LazyLock};

use jni::objects::JByteArray;
use jni::sys::jlong;
use nearside_engine::CatalogFactory;

use crate::allocator;
use crate::handles::CATALOGS;
use crate::messages::{decode_message, encode_message};

static CATALOG_FACTORY: LazyLock<CatalogFactory> = LazyLock::new(|| CatalogFactory::new(allocator::HOOKS));

native_methods! { "NativeCatalog":
    "openCatalog" fn open_catalog(env, config: JByteArray<'local>) -> JByteArray<'local> {
        let catalog = CATALOG_FACTORY.open_catalog(&decode_message(env, &config)?)?;
        encode_message(env, &catalog.describe(CATALOGS.insert(Arc::clone(&catalog))))
    }

    "runMaintenance" fn run_maintenance(env, catalog: jlong, request: JByteArray<'local>) -> () {
        Ok(CATALOGS.get(catalog)?.run_maintenance(decode_message(env, &request)?)?)
    }

    "updateEpochs" fn update_epochs(env, catalog: jlong, request: JByteArray<'local>) -> () {
        Ok(CATALOGS.get(catalog)?.update_epochs(decode_message(env, &request)?)?)
    }
}
