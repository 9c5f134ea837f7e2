"""What the node types of the tree-sitter grammars mean for merging.

The grammars seldom use one name for different things, so one table serves them all. A type
that is not listed here is never settled.
"""


def _types(*by_language: str) -> frozenset[str]:
    return frozenset(" ".join(by_language).split())


# Containers. A gap between two children of one of these does not cut a statement.

# Their children are declarations: of a file, a class, a namespace.
SCOPES = _types(
    "module program source_file translation_unit compilation_unit",
    "class_body interface_body object_type declaration_list field_declaration_list",
    "enum_body_declarations interface_type preproc_ifdef preproc_if preproc_else",
    "import_spec_list var_spec_list type_declaration variable_declaration lexical_declaration",
)
# Their children run in order. Those directly in a class are scopes.
BODIES = _types(
    "block statement_block statement_list compound_statement body_statement constructor_body",
    "switch_body switch_block switch_case switch_default switch_block_statement_group",
    "switch_section case_statement expression_case default_case expression_switch_statement",
    "match_block then else begin",
)
# Their children have names.
MAPS = _types(
    "object dictionary hash field_initializer_list object_pattern set",
    "named_imports export_clause use_list import_from_statement",
    "block_mapping flow_mapping document table table_array_element inline_table",
)
# Their children have only their position, which may or may not mean something.
LISTS = _types(
    "list tuple array string_array symbol_array array_expression array_initializer",
    "initializer_list literal_value initializer_expression collection_expression",
    "block_sequence flow_sequence",
)
ENUMS = _types(
    "enum_body enum_variant_list enumerator_list enum_member_declaration_list const_declaration"
)
CONTAINERS = SCOPES | BODIES | MAPS | LISTS | ENUMS
WITH_COMMAS = (MAPS | LISTS | ENUMS) - _types(
    "block_mapping block_sequence document table table_array_element const_declaration",
    "string_array symbol_array",
)
TOML_TABLES = _types("table table_array_element")

# Children

IMPORTS = _types(
    "import_statement import_from_statement future_import_statement import_declaration",
    "import_spec use_declaration extern_crate_declaration preproc_include using_directive",
    "using_declaration",
)
DEFINITIONS = _types(
    "function_definition class_definition type_alias_statement",
    "function_declaration generator_function_declaration class_declaration method_definition",
    "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration",
    "method_signature abstract_method_signature function_signature internal_module",
    "method_declaration constructor_declaration record_declaration struct_declaration",
    "property_declaration namespace_declaration type_declaration type_spec method_elem",
    "function_item function_signature_item struct_item enum_item trait_item impl_item mod_item",
    "type_item macro_definition method singleton_method class module",
    "struct_specifier class_specifier enum_specifier type_definition preproc_function_def",
    "alias_declaration delegate_declaration event_field_declaration",
)
# These are definitions only in a scope.
VARIABLES = _types(
    "assignment assignment_expression variable_declarator lexical_declaration",
    "variable_declaration field_definition public_field_definition property_signature",
    "field_declaration constant_declaration var_declaration const_declaration var_spec",
    "const_item static_item declaration preproc_def",
)
# Each holds one definition, as its last child.
WRAPPERS = _types(
    "decorated_definition export_statement expression_statement template_declaration",
    "ambient_declaration global_statement block_sequence_item block_node flow_node stream",
)
PATTERNS = _types("pattern_list tuple_pattern list_pattern object_pattern array_pattern")
ANNOTATIONS = _types("decorator attribute_item")
CALLS = _types(
    "call call_expression new_expression method_invocation invocation_expression",
    "object_creation_expression",
)
EFFECTS = CALLS | _types("await await_expression update_expression yield_expression")
FUNCTIONS = _types("function_expression arrow_function lambda func_literal generator_function")
