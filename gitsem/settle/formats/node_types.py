"""Tables: what the node types of the tree-sitter grammars mean for merging.

The grammars seldom use one name for different things, so one table serves them all. A type
that is not listed here is never settled.
"""


def _types(*by_language: str) -> frozenset[str]:
    return frozenset(" ".join(by_language).split())


# Containers. A gap between two children of one of these does not cut a statement.

# Their children are declarations: of a file, a class, a namespace.
SCOPES = _types(
    "module program source_file translation_unit compilation_unit stylesheet",
    "class_body interface_body object_type declaration_list field_declaration_list",
    "enum_body_declarations interface_type preproc_ifdef preproc_if preproc_else",
    "import_spec_list var_spec_list type_declaration variable_declaration lexical_declaration",
)
CLASSES = _types("class_definition class module singleton_class")  # whose body is a scope
# Their children run in order.
BODIES = _types(
    "block statement_block statement_list compound_statement body_statement constructor_body",
    "switch_body switch_block switch_case switch_default switch_block_statement_group",
    "switch_section case_statement expression_case default_case expression_switch_statement",
    "match_block then else begin",
)
IMPORT_LISTS = _types(
    "named_imports export_clause use_list import_from_statement namespace_use_group"
)
# Their children have names.
MAPS = IMPORT_LISTS | _types(
    "object dictionary hash field_initializer_list object_pattern set",
    "block_mapping flow_mapping document table table_array_element inline_table",
)
# Their children have only their position, unless they are KEYED.
LISTS = _types(
    "list tuple array string_array symbol_array array_expression array_initializer",
    "initializer_list literal_value initializer_expression collection_expression",
    "block_sequence flow_sequence array_creation_expression content",
)
KEYED = _types("keyed_element initializer_pair")
ENUMS = _types(
    "enum_body enum_variant_list enumerator_list enum_member_declaration_list const_declaration",
    "enum_declaration_list enum_class_body",
)
TAGS = _types("jsx_opening_element jsx_self_closing_element STag EmptyElemTag")
# Of their children, only those that are KEYWORDS may stand anywhere.
ARGUMENTS = TAGS | _types(
    "argument_list annotation_argument_list arguments value_arguments",
    "parameters method_parameters",
)
KEYWORDS = _types(
    "keyword_argument element_value_pair pair argument value_argument jsx_attribute Attribute",
    "keyword_parameter",
)
DEFAULTED_PARAMETERS = _types("default_parameter typed_default_parameter")
# The language gives their order no meaning. With each, what stands between two children.
SETS = dict.fromkeys(_types("type_list throws implements_clause class_interface_clause"), b", ")
SETS |= {"catch_type": b" | ", "union_type": b" | ", "trait_bounds": b" + "}
SETS |= {"base_list": b", ", "delegation_specifiers": b", "}
SETS |= {"token_tree": b", ", "binary_operator": b" | "}  # only in a `derive`, and in a type

CONTAINERS = SCOPES | BODIES | MAPS | LISTS | ENUMS | ARGUMENTS
WITH_COMMAS = (MAPS | LISTS | ENUMS | ARGUMENTS) - TAGS
WITH_COMMAS -= _types(
    "block_mapping block_sequence document table table_array_element const_declaration",
    "string_array symbol_array content enum_declaration_list",
)
INLINE_LISTS = WITH_COMMAS | TAGS | frozenset(SETS)
TOML_TABLES = _types("table table_array_element")
NAMED_BY_FIRST_CHILD = TOML_TABLES | TAGS | {"import_from_statement"}
LABELLED = _types("switch_block_statement_group switch_section")
CLAUSES = ("elif", "else", "except", "finally", "rescue", "end")  # how their types begin

# Children

IMPORTS = _types(
    "import_statement import_from_statement future_import_statement import_declaration",
    "import_spec use_declaration extern_crate_declaration preproc_include using_directive",
    "using_declaration namespace_use_declaration import",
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
    "trait_declaration object_declaration",
)
# These are definitions only in a scope.
VARIABLES = _types(
    "assignment assignment_expression variable_declarator lexical_declaration",
    "variable_declaration field_definition public_field_definition property_signature",
    "field_declaration constant_declaration var_declaration const_declaration var_spec",
    "const_item static_item declaration preproc_def property_declaration",
)
# They define what their children do.
GROUPS = VARIABLES | _types("type_declaration var_spec_list event_field_declaration")
# Their first child is their name, though no field says so.
NAME_FIRST = TOML_TABLES | _types(
    "pair jsx_attribute Attribute const_element enum_entry variable_declaration"
)
# Each holds one definition or value, as its last child.
WRAPPERS = _types(
    "decorated_definition export_statement expression_statement template_declaration",
    "ambient_declaration global_statement block_sequence_item block_node flow_node stream",
    "literal_element composite_literal",
)
PATTERNS = _types("pattern_list tuple_pattern list_pattern object_pattern array_pattern")
ANNOTATIONS = _types("decorator attribute_item")
ANNOTATION_HOLDERS = _types("decorator modifiers attribute_list")
CALLS = _types(
    "call call_expression new_expression method_invocation invocation_expression",
    "object_creation_expression function_call_expression member_call_expression",
    "scoped_call_expression",
)
EFFECTS = CALLS | _types("await await_expression update_expression yield_expression")
FUNCTIONS = _types("function_expression arrow_function lambda func_literal generator_function")
NAMES = _types(
    "identifier constant instance_variable class_variable global_variable name",
    "shorthand_property_identifier shorthand_property_identifier_pattern",
)
PARAMETER_LISTS = _types("formal_parameters parameter_list function_value_parameters")
