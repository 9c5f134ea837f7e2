"""What the check must know of each language. The grammars' node types share one set of tables."""


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


DATA_FORMATS = _names("json toml yaml")
READ_BY_PATTERNS = _names("xml css")

COMMENTS = _names("comment line_comment block_comment html_comment")
STRINGS = _names("string concatenated_string template_string interpreted_string_literal")
STRING_PARTS = _names(
    "string_content string_fragment multiline_string_fragment heredoc_content raw_string_content "
    "interpreted_string_literal_content raw_string_literal_content string_literal_content"
)
DEFINITIONS = _names(
    "function_definition class_definition decorated_definition function_declaration "
    "generator_function_declaration class_declaration method_definition method_declaration "
    "constructor_declaration interface_declaration enum_declaration struct_declaration type_spec "
    "function_item struct_item enum_item trait_item mod_item method singleton_method class module"
)
FUNCTIONS = _names(
    "lambda arrow_function function_expression func_literal closure_expression lambda_expression "
    "do_block anonymous_function lambda_literal"
)
CALLS = _names("call call_expression")
ATTRIBUTES = _names("attribute_item decorator")  # they belong to the definition that follows
# In these a second definition replaces the first. Elsewhere it overloads it, or does not compile.
REDEFINING = _names("python javascript ruby")
ASSIGNMENTS = _names(
    "assignment assignment_expression assignment_statement variable_declarator "
    "short_var_declaration let_declaration"
)
ENTRIES = _names("pair block_mapping_pair flow_pair array_element_initializer")
COLLECTIONS = _names(
    "object dictionary hash block_mapping flow_mapping table document class_body "
    "array_creation_expression"
)
TABLES = _names("table table_array_element")
# Statements that are no more than their only child.
WRAPPERS = _names(
    "expression_statement export_statement variable_declaration lexical_declaration "
    "local_variable_declaration parenthesized_expression parenthesized_statements condition_clause"
)
BLOCKS = _names(
    "module program block statement_block compound_statement statement_list body_statement then "
    "else block_body constructor_body"
)
JUMPS = _names(
    "return_statement raise_statement throw_statement break_statement continue_statement "
    "return_expression break_expression continue_expression return break next "
    "throw_expression exit_statement"
)
CALLS_THAT_END = r"(raise|fail|panic!?|unreachable!|(sys\.|process\.|os\.|System\.)?[eE]xit)[ (]"
REACHED_ANYWAY = _names("function_declaration function_item labeled_statement rescue ensure else")
# What lies in one of these, apart from its condition, does not always run, or not to its end.
GUARDS = FUNCTIONS | _names(
    "if_statement if_expression elif_clause if unless elsif if_modifier unless_modifier "
    "conditional_expression ternary_expression conditional while_statement while_expression while "
    "for_statement for_in_statement for_expression enhanced_for_statement foreach_statement "
    "try_statement except_clause catch_clause with_statement begin rescue case_clause switch_case "
    "expression_case case_statement switch_section match_arm when "
    "when_entry try_expression catch_block preproc_if preproc_ifdef"
)
INVERTED_GUARDS = _names("unless unless_modifier")
NEGATING = _names("not ! != !== is_not not_in")
OPERATIONS = _names(
    "not_operator unary_expression prefix_unary_expression unary_op_expression unary "
    "comparison_operator binary_expression binary boolean_operator"
)
TRUTH = dict.fromkeys(("True", "true", "1"), True)
TRUTH |= dict.fromkeys(("False", "false", "0", "None", "null", "nil"), False)
DECIDED_BY = {"and": False, "&&": False, "or": True, "||": True}  # one such operand is enough

# Comments that a program reads. They count as code.
DIRECTIVE = (
    r"(?i)#!|# v\d+\.\d|\W*(noqa|nosec|nolint|pragma|eslint|prettier-|istanbul|shellcheck|@ts-"
    r"|\+build|-\*-|(go|type|pylint|mypy|pyright|ruff|fmt|isort|rubocop|frozen_string_literal|coding):)"
)

# For files that have no grammar here: how a comment is written, by the file's name.
_HASH = r"(?<!\S)#.*"
_SLASHES = r"(?<!\S)//.*"
_STARS = r"(?<![\w*/\"'])/\*(?s:.*?)(?:\*/|\Z)"
_MARKUP = r"<!--(?s:.*?)(?:-->|\Z)"
COMMENT_BY_FILE = {
    r"\.(pyx|gemspec|sh|bash|zsh|pl|r|exs?|ya?ml|toml|tf|nix|mk|cmake|ps1|env|properties)$"
    r"|(^|/)(makefile|dockerfile|gemfile|rakefile|codeowners|\.\w+ignore|\.env\.\w+"
    r"|requirements[^/]*)$": _HASH,
    r"\.(cfg|ini|conf)$": r"(?m)^[ \t]*[#;].*",
    r"\.(kts|scala|swift|dart|zig|proto|gradle|groovy|s?css|less|mod)$": (f"{_SLASHES}|{_STARS}"),
    r"\.(vue|svelte)$": f"{_SLASHES}|{_STARS}|{_MARKUP}",
    r"\.(sql|lua|hs|elm)$": rf"--\[\[(?s:.*?)(?:\]\]|\Z)|(?<!\S)--.*|{_STARS}",
    r"\.(xml|svg|\w\wproj|props|resx|md|markdown)$": _MARKUP,
    r"\.(html?|erb|j2|jinja2?|twig)$": _MARKUP + r"|\{#(?s:.*?)#\}|<%#(?s:.*?)%>",
}
# In those files, what never takes effect: a value that the next line replaces, and what is below
# an `exit`. It is the last group that matches.
DEAD_BY_FILE = {
    r"\.(sh|bash|zsh)$": r"(?m)^exit\b[ \d]*\n((?s:.*))",
    r"\.(sh|bash|zsh|mk)$|(^|/)makefile$": (r"(?m)^(?=(\w+) *:?=)(.*)\n(?=\1 *:?=(?!.*\b\1\b))"),
}
# Files of `KEY = VALUE` lines, in which the last value of a section counts.
SETTINGS_FILE = r"\.(env|properties|ini|cfg|s?css|less)$|(^|/)\.env\.\w+$"
SETTING = r"(?m)^\[|[{}]|^[ \t]*([\w.-]+)[ \t]*[=:][^{}\n]*$"  # or else the edge of a section
TEXT_DOCUMENT = r"(?i)\.mdx$|(^|/)(docs?/.*|notes)\.txt$"
# What pip-compile and uv write under a pinned requirement is nobody's work.
PIN_NOTE = r"(?m)^(?:[\w.,\[\]-]+==\S.*|    --hash=.*)\n(    # via(?: .*)?$(?:\n    #   .*)*)"
