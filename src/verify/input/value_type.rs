//! The `bson` crate's element types, in a whole word.
//!
//! A value is copied in words. With a type of one byte, each copy would wait for that byte's store,
//! and that took a quarter of the time on small documents.

use bson::spec::ElementType;

macro_rules! value_types {
    ($($name:ident)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[repr(u64)]
        pub enum ValueType {
            $($name = ElementType::$name as u64,)*
        }

        impl From<ElementType> for ValueType {
            #[inline(always)]
            fn from(ty: ElementType) -> Self {
                match ty {
                    $(ElementType::$name => Self::$name,)*
                }
            }
        }
    };
}

value_types! {
    Double String EmbeddedDocument Array Binary Undefined ObjectId Boolean DateTime Null
    RegularExpression DbPointer JavaScriptCode Symbol JavaScriptCodeWithScope Int32 Timestamp Int64
    Decimal128 MaxKey MinKey
}
