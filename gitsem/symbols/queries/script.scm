; What JavaScript and TypeScript have in common.

[(arrow_function) (function_expression) (object) (for_statement) (for_in_statement)] @opaque
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
((variable_declarator name: (identifier) @name) @constant
  (#not-match? @constant "^\\S+\\s*=\\s*require\\("))
((variable_declarator name: [
  (array_pattern (identifier) @name)
  (object_pattern (shorthand_property_identifier_pattern) @name)
  (object_pattern (pair_pattern value: (identifier) @name))]) @variable
  (#not-match? @variable "=\\s*require\\("))
((pair key: (property_identifier) @name value: (_) @_value) @variable
  (#not-match? @_value "^[A-Za-z_$][\\w$]*$"))
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
((assignment_expression left: (_) @_exports right: (object) @open)
  (#eq? @_exports "module.exports"))
(export_statement value: (object) @open)
(program (expression_statement
  (call_expression function: (parenthesized_expression [(arrow_function) (function_expression)] @open))))
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)])
  @function
((assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function) (function_expression)]) @function
  (#any-of? @_exports "exports" "module.exports"))
((assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype)
    property: (_) @name)
  right: (function_expression)) @function
  (#eq? @_prototype "prototype"))

; Links

[(identifier) (shorthand_property_identifier)] @name
[(import_statement) (export_clause) (namespace_export)] @skip
(import_statement (import_clause (identifier) @alias @default) source: (_) @module)
(import_statement (import_clause (namespace_import (_) @alias)) source: (_) @module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias)))
  source: (_) @module)
(export_statement
  (export_clause (export_specifier name: (_) @imported alias: (_)? @alias))
  source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_) @alias)) !source)
(export_statement (namespace_export (_) @alias) source: (_) @module)
(export_statement "*" @all source: (_) @module)
(export_statement "default" @alias value: (identifier) @imported)
(export_statement "default" @alias declaration: (_ name: (_) @imported))
((variable_declarator
  name: [
    (identifier) @alias
    (object_pattern (shorthand_property_identifier_pattern) @imported)
    (object_pattern (pair_pattern key: (_) @imported value: (identifier) @alias))]
  value: (call_expression function: (_) @_require arguments: (arguments (string) @module))) @skip
  (#eq? @_require "require"))
((assignment_expression
  left: (_) @_exports
  right: (object (pair key: (_) @alias value: (identifier) @imported)))
  (#eq? @_exports "module.exports"))
((assignment_expression
  left: (_) @_exports
  right: [
    (call_expression function: (_) @_require arguments: (arguments (string) @module @all))
    (object (spread_element
      (call_expression function: (_) @_require arguments: (arguments (string) @module @all))))])
  (#eq? @_exports "module.exports")
  (#eq? @_require "require"))

(member_expression object: (_) @receiver property: (_) @to) @through
(call_expression function: (_) @to arguments: (arguments) @arguments) @through
(new_expression constructor: (_) @to arguments: (arguments) @arguments) @through
(await_expression (_) @to) @through
(parenthesized_expression (_) @to) @through
(arguments (spread_element) @spread)
(method_definition ["get" "set" "static"] @variant)

(formal_parameters) @parameters
(arrow_function parameter: (_) @parameters @required @local)
(rest_pattern (identifier) @local)

[(arrow_function) (function_expression) (function_declaration) (generator_function_declaration)
 (method_definition) (for_statement) (for_in_statement) (catch_clause)] @block
(function_declaration name: (_) @local.outer)
(function_expression name: (_) @local)
(class_declaration name: (_) @local)
(variable_declarator name: (identifier) @local)
(for_in_statement left: (identifier) @local)
(catch_clause parameter: (identifier) @local)
(shorthand_property_identifier_pattern) @local
(pair_pattern value: (identifier) @local)
(array_pattern (identifier) @local)
(assignment_pattern left: (identifier) @local)
(assignment_expression left: (member_expression object: (this) property: (_) @field))

(variable_declarator name: (identifier) @typed
  value: [(new_expression) (call_expression) (await_expression)] @type)
(assignment_expression
  left: (member_expression object: (this) property: (_) @typed)
  right: (new_expression) @type)
