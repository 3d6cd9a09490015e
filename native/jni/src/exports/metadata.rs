//! The native methods of `io.nearside.bridge.metadata.NativeMetadata`.

use jni::objects::{JByteArray, JObject, JString};
use jni::sys::{jboolean, jlong};
use jni::{Env, jni_sig, jni_str};
use nearside_common::TableKey;
use nearside_engine::protocol::Listing;

use crate::errors::Error;
use crate::handles::CATALOGS;
use crate::messages::{decode_message, encode_message, encode_optional_message};

native_methods! { "metadata_NativeMetadata":
    "hashTableName" fn hash_table_name(
        env, schema: JString<'local>, table: JString<'local>, partition: JString<'local>
    ) -> jlong {
        let table = TableKey::new(&schema.try_to_string(env)?, &table.try_to_string(env)?);
        let key = if partition.is_null() { table } else { table.with_partition_name(&partition.try_to_string(env)?) };
        Ok(key.0 as jlong)
    }

    "getVersion" fn get_version(
        _, catalog: jlong, table: jlong, partition: jlong, is_partition_names: jboolean
    ) -> jlong {
        let (catalog, table) = (CATALOGS.get(catalog)?, TableKey(table as u64));
        Ok(match is_partition_names {
            true => catalog.get_metadata()?.get_partition_names_version(table),
            false => catalog.get_metadata()?.get_version(table, TableKey(partition as u64)),
        } as jlong)
    }

    "handleMetadataRequest" fn handle_metadata_request(
        env, catalog: jlong, request: JByteArray<'local>
    ) -> JByteArray<'local> {
        let response = CATALOGS.get(catalog)?.handle_metadata_request(decode_message(env, &request)?)?;
        encode_message(env, &response)
    }

    "findListing" fn find_listing(
        env, catalog: jlong, request: JByteArray<'local>, loader: JObject<'local>
    ) -> JByteArray<'local> {
        let request = decode_message(env, &request)?;
        let listing = CATALOGS.get(catalog)?.find_listing(&request, || load_listing(env, &loader))?;
        encode_optional_message(env, listing)
    }
}

/// Calls Java's `ListingLoader`, which returns null for a listing that is too large to cache.
fn load_listing(env: &mut Env<'_>, loader: &JObject<'_>) -> Result<Option<Listing>, Error> {
    let listing = env.call_method(loader, jni_str!("loadListing"), jni_sig!("()[B"), &[])?.l()?;
    let listing = env.cast_local::<JByteArray>(listing)?;
    (!listing.is_null()).then(|| decode_message(env, &listing)).transpose()
}
