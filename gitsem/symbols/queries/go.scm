(func_literal) @opaque
(function_declaration name: (_) @name) @function
((function_declaration name: (_) @name) @variable (#any-of? @name "init" "_"))
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name) @function
(type_spec name: (_) @name) @class
(type_alias name: (_) @name) @constant
(method_elem name: (_) @name) @function
(field_declaration name: (_) @name) @constant
(const_spec name: (identifier) @name) @constant
((var_spec name: (identifier) @name) @constant (#not-eq? @name "_"))

; Links

[(identifier) (type_identifier)] @name
(package_clause (_) @package)
((source_file (comment) @variant) (#match? @variant "^//go:build"))
(import_spec !name path: (_) @module)
(import_spec name: (package_identifier) @alias path: (_) @module)
(import_spec name: (dot) @all path: (_) @module)

(selector_expression operand: (_) @receiver field: (_) @to) @through
(qualified_type package: (_) @receiver name: (_) @to) @through
(call_expression function: (_) @to arguments: (_) @arguments) @through
(composite_literal type: (_) @to) @through
(unary_expression operator: "&" operand: (_) @to) @through
(pointer_type (_) @to) @through
(generic_type type: (_) @to) @through
(field_declaration !name type: (_) @base)
(type_elem (_) @base)
(variadic_argument) @spread
(keyed_element key: (literal_element (identifier) @label))

(parameter_list) @parameters
(parameter_declaration name: (identifier) @required @local)
(parameter_declaration !name) @required
(variadic_parameter_declaration) @rest
(variadic_parameter_declaration name: (_) @local)

[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem)] @block
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
(type_switch_statement alias: (expression_list (identifier) @local))
(var_spec name: (identifier) @local)
(const_spec name: (identifier) @local)
(type_spec name: (_) @local)
(type_parameter_declaration name: (identifier) @local)

(parameter_declaration name: (identifier) @typed type: (_) @type)
(field_declaration name: (_) @typed type: (_) @type)
(var_spec name: (identifier) @typed value: (expression_list . (_) @type .))
(var_spec name: (identifier) @typed type: (_) @type)
(short_var_declaration
  left: (expression_list . (identifier) @typed)
  right: (expression_list . (_) @type))
(function_declaration name: (_) @typed
  result: [(_simple_type) @type (parameter_list . (parameter_declaration type: (_) @type))])
(method_declaration name: (_) @typed
  result: [(_simple_type) @type (parameter_list . (parameter_declaration type: (_) @type))])
