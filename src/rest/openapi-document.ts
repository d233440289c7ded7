import * as z from 'zod';
import type { JsonObject } from '../protocol/acp.ts';
import { ERRORS } from '../protocol/errors.ts';
import type { Operation } from '../protocol/operations/define.ts';
import { OPERATIONS } from '../protocol/operations/index.ts';
import { VERSION } from '../protocol/version.ts';

const header = (name: string, description: string): JsonObject => ({
  name,
  in: 'header',
  description,
  schema: { type: 'string' },
});

const json = (schema: object): JsonObject => ({ 'application/json': { schema } });

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  // Answers may gain fields, which a client made from this document must not take for errors.
  const override = ({ jsonSchema }: { jsonSchema: JsonObject }): void => {
    if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
  };
  const { $schema: _, ...converted } = z.toJSONSchema(schema, { io, override });
  return converted;
}

function successOf({ output, status }: Operation): JsonObject {
  if (!output) return { 204: { description: 'Done.' } };
  if (output !== 'events')
    return { [status ?? 200]: { description: 'The result.', content: json(schemaOf(output, 'output')) } };
  const content = { 'text/event-stream': { schema: { type: 'string' } } };
  return { 200: { description: 'Server-sent events, each with one JSON object as its data.', content } };
}

function describe(operationId: string, route: string, operation: Operation): JsonObject {
  const { properties = {}, required = [] } = schemaOf(operation.input, 'input');
  const inPath = [...route.matchAll(/:(\w+)/g)].map(([, name = '']) => name);
  const others = Object.entries(properties).filter(([name]) => !inPath.includes(name));
  const needed = required.filter((name) => !inPath.includes(name));
  const inBody = route.startsWith('POST');
  const body = json({ type: 'object', properties: Object.fromEntries(others), required: needed });
  return {
    operationId,
    summary: operation.summary,
    description: `Needs the role: ${operation.role}.`,
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, schema: properties[name] })),
      ...(inBody ? [] : others).map(([name, schema]) => ({
        name,
        in: 'query',
        required: needed.includes(name),
        schema,
      })),
      ...(/^\w+ \/(session|permission)\b/.test(route)
        ? [header('X-Qwen-Client-Id', 'The clientId that attaching returned.')]
        : []),
      ...(operation.idempotent ? [header('Idempotency-Key', 'Makes the call safe to send again.')] : []),
    ],
    ...(inBody && others.length > 0 && { requestBody: { required: needed.length > 0, content: body } }),
    responses: { ...successOf(operation), default: { $ref: '#/components/responses/Error' } },
  };
}

export function openApiDocument(): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const [name, operation] of Object.entries<Operation>(OPERATIONS)) {
    for (const [index, route] of [operation.route, ...(operation.aliases ?? [])].entries()) {
      const [method = '', path = ''] = route.replace(/:(\w+)/g, '{$1}').split(' ');
      paths[path] = {
        ...paths[path],
        [method.toLowerCase()]: describe(index === 0 ? name : `${name}Alias${index}`, route, operation),
      };
    }
  }
  const error = schemaOf(z.looseObject({ error: z.string(), code: z.enum(Object.keys(ERRORS)) }), 'output');
  return {
    openapi: '3.1.0',
    info: { title: 'Assent', version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: { Error: { description: 'A refusal or a failure, named by its `code`.', content: json(error) } },
    },
  };
}
