(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @class
(enum_item name: (_) @name) @class
(union_item name: (_) @name) @class
(trait_item name: (_) @name) @class
(mod_item name: (_) @name body: (_)) @module
(impl_item type: [
  (type_identifier) @name
  (generic_type type: (type_identifier) @name)
  (scoped_type_identifier name: (_) @name)
  (reference_type type: (type_identifier) @name)]) @scope
(impl_item) @opaque
(enum_variant name: (_) @name) @constant
(field_declaration name: (_) @name) @variable
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(type_item name: (_) @name) @constant
(macro_definition name: (_) @name) @constant

; Links

[(identifier) (type_identifier)] @name
[(use_declaration) (attribute_item) (inner_attribute_item) (macro_definition) (lifetime)] @skip
(mod_item name: (_) @module !body) @skip
(scoped_use_list path: (_) @prefix list: (_) @group)
(use_declaration argument: [(identifier) (scoped_identifier)] @imported)
(use_list [(identifier) (scoped_identifier) (self)] @imported)
(use_as_clause path: (_) @imported alias: (_) @alias)
(use_wildcard (_) @imported) @all

(field_expression value: (_) @receiver field: (_) @to) @through
(scoped_identifier path: (_) @receiver name: (_) @to) @through
(scoped_type_identifier path: (_) @receiver name: (_) @to) @through
(call_expression function: (_) @to arguments: (_) @arguments) @through
(generic_function function: (_) @to) @through
(generic_type type: (_) @to) @through
(reference_type type: (_) @to) @through
(reference_expression value: (_) @to) @through
(struct_expression name: (_) @to) @through
(impl_item trait: (_) @base @variant)

(parameters) @parameters
(parameter pattern: (_) @required)

[(function_item) (function_signature_item) (closure_expression)] @block
(function_item name: (_) @local.outer)
(parameter pattern: (identifier) @local)
(let_declaration pattern: (identifier) @local)
(for_expression pattern: (identifier) @local)
(closure_parameters (identifier) @local)
(tuple_pattern (identifier) @local)
(tuple_struct_pattern type: (_) (identifier) @local)
(mut_pattern (identifier) @local)
(ref_pattern (identifier) @local)
(shorthand_field_identifier) @local

(parameter pattern: (identifier) @typed type: (_) @type)
(field_declaration name: (_) @typed type: (_) @type)
(let_declaration pattern: (identifier) @typed value: (_) @type)
(let_declaration pattern: (identifier) @typed type: (_) @type)
(function_item name: (_) @typed return_type: (_) @type)
