export { MeshError } from '../base/errors.ts';
export { connect } from './client.ts';
