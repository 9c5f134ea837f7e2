(block) @opaque
(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(delegate_declaration name: (_) @name) @constant
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(property_declaration name: (_) @name) @constant
(enum_member_declaration name: (_) @name) @constant
(field_declaration (variable_declaration (variable_declarator name: (_) @name) @constant))

; Links

(identifier) @name
(using_directive) @skip
(namespace_declaration name: (_) @package @skip)
(file_scoped_namespace_declaration name: (_) @package @skip)
(using_directive !name [(identifier) (qualified_name)] @imported @all)
(using_directive name: (_) @alias (qualified_name) @imported)

(member_access_expression expression: _ @receiver name: (identifier) @to) @through
(member_access_expression expression: _ @receiver name: (generic_name (identifier) @to)) @through
(qualified_name qualifier: (_) @receiver name: (identifier) @to) @through
(invocation_expression function: (_) @to arguments: (_) @arguments) @through
(object_creation_expression type: (_) @to arguments: (_)? @arguments) @through
(generic_name (identifier) @to) @through
(nullable_type type: (_) @to) @through
(base_list (_) @base)
(argument name: (_) @keyword)
(member_binding_expression name: (_) @label)
(initializer_expression (assignment_expression left: (identifier) @label))
(explicit_interface_specifier) @variant

(parameter_list) @parameters
(parameter name: (_) @required @local)
(parameter name: (_) @optional "=")
(parameter_list name: (_) @rest @local)

[(method_declaration) (constructor_declaration) (lambda_expression) (accessor_declaration)
 (local_function_statement)] @block
(local_function_statement name: (_) @local.outer)
(variable_declarator name: (_) @local)
(foreach_statement left: (identifier) @local)
(declaration_expression name: (_) @local)
(declaration_pattern name: (_) @local)
(catch_declaration name: (_) @local)
(implicit_parameter) @local

(parameter type: (_) @type name: (_) @typed)
(variable_declaration type: (_) @type (variable_declarator name: (_) @typed))
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @typed (_) @type))
(property_declaration type: (_) @type name: (_) @typed)
(method_declaration returns: (_) @type name: (_) @typed)
